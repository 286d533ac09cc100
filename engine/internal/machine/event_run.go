package machine

import (
	"cmp"
	"fmt"
	"strings"

	"akm/ir"
	"akm/ir/expr"
)

// Process identifies a driver or a worker.
type Process struct {
	ID      string `json:"id"`
	Machine string `json:"machine"`
	Boot    string `json:"boot,omitempty"`
	PID     int    `json:"pid"`
	Site    string `json:"site,omitempty"`
}

// String names the machine only on a cluster.
func (p Process) String() string {
	if p.Site == "" {
		return fmt.Sprintf("process %d", p.PID)
	}
	return fmt.Sprintf("process %d on %s", p.PID, p.Machine)
}

// RunStarted is a run's first event.
type RunStarted struct {
	ID    string  `json:"id"`
	Rules RuleSet `json:"rules"`
	// Requires repeats Rules from version 2 on. The first release does not check
	// Rules, but it refuses a field that it does not know.
	Requires  RuleSet    `json:"requires,omitempty"`
	Scope     string     `json:"scope"`
	Params    Value      `json:"params"`
	PlanHash  string     `json:"planHash"`
	Plan      *ir.Plan   `json:"plan"`
	Workspace *Workspace `json:"workspace,omitempty"`
	// Parent is set in a fork.
	Parent *Parent `json:"parent,omitempty"`
	Origin Origin  `json:"origin,omitzero"`
}

// Origin says how a run came about, unless a person started it in the foreground.
type Origin struct {
	// Trigger is what started it, such as "schedule".
	Trigger string `json:"trigger,omitempty"`
	// Queue serves the units that name none.
	Queue string `json:"queue,omitempty"`
	// Unattended is set if supervisors drive the run, and bounds their driving.
	Unattended *Limits `json:"unattended,omitempty"`
}

// Limits are those of a first epoch. Zero is no limit.
type Limits struct {
	MaxSteps   int   `json:"maxSteps,omitempty"`
	MaxRetries int   `json:"maxRetries,omitempty"`
	TimeoutNs  int64 `json:"timeoutNs,omitempty"`
}

func (e *RunStarted) apply(s *State) (err error) {
	if err := e.check(); err != nil {
		return err
	}
	s.RunStarted, s.Status, s.CreatedAt, s.Budget = *e, Active, s.UpdatedAt, e.Plan.Budget
	s.byPath, s.open, s.perEngine = map[string]*Step{}, map[int]*Attempt{}, map[string]int{}
	s.dearest = map[*ir.Unit]amount{}
	s.expressions, s.root = map[ir.Expression]*expr.Expr{}, &Frame{checkout: s.newRoot()}
	var nodes []node
	for j := range e.Plan.Jobs {
		nodes = append(nodes, nodesOf(e.Plan.Jobs[j].Steps, &e.Plan.Jobs[j])...)
	}
	if s.root.layout, err = s.newLayout(nodes, 0); err != nil {
		return err
	}
	s.newFrame(s.root, false)
	s.Steps = s.root.Steps
	return nil
}

func (e *RunStarted) describe(*State) Description { return Description{Text: "froze " + e.Plan.Ref} }

// DriverStarted begins an epoch. Attempts in flight stay in flight.
type DriverStarted struct {
	Driver Process `json:"driver"`
	// MaxSteps bounds the steps that this epoch finishes. Zero is no bound.
	MaxSteps int `json:"maxSteps,omitempty"`
	// MaxRetries is how often this epoch reruns each failed step.
	MaxRetries int `json:"maxRetries,omitempty"`
	// Deadline is when the epoch times out. Zero is never.
	Deadline int64 `json:"deadline,omitempty"`
	// Continues marks an epoch that stands in for a lost or a parked one. What that one used
	// of its limits stays used, and a stop that it had begun goes on.
	Continues bool `json:"continues,omitempty"`
	// Passive marks an epoch that starts no work but handlers. It ends once it has collected what is in flight.
	Passive bool `json:"passive,omitempty"`
	// Parks marks an epoch that ends at a long timed wait, since a supervisor will begin another.
	Parks bool `json:"parks,omitempty"`
	// Temp is where the jobs of a GitHub-shaped workflow have their temporary directories.
	Temp string `json:"temp,omitempty"`
}

func (e *DriverStarted) apply(s *State) error {
	s.Epoch++
	s.Epochs = append(s.Epochs, Epoch{StartedAt: s.UpdatedAt, LastAt: s.UpdatedAt})
	if s.Driver, s.LastDriver, s.Stopped = e, e, nil; e.Continues {
		return nil
	}
	s.Executed, s.finished = nil, 0
	s.endStop()
	for _, st := range s.Instances {
		st.reruns = 0
	}
	return nil
}

func (e *DriverStarted) describe(s *State) Description {
	d := Description{Text: "started " + s.Plan.Ref, Aside: fmt.Sprintf("epoch %d, driven by %s:%d", s.Epoch, e.Driver.Machine, e.Driver.PID), News: true}
	if s.Epoch > 1 {
		d.Text = fmt.Sprintf("resumed %s, %d of %d steps done", s.Plan.Ref, s.StepsDone(), len(s.Steps))
	}
	return d
}

// RunAmended changes what a frozen run may spend, or where it works.
type RunAmended struct {
	// Budget replaces the caps for which it is not zero.
	Budget ir.Budget `json:"budget,omitzero"`
	// The plan's paths in the directory MovedFrom are now in MovedTo.
	MovedFrom string `json:"movedFrom,omitempty"`
	MovedTo   string `json:"movedTo,omitempty"`
}

func (e *RunAmended) apply(s *State) error {
	s.Budget.MaxUnits = cmp.Or(e.Budget.MaxUnits, s.Budget.MaxUnits)
	s.Budget.MaxTokens = cmp.Or(e.Budget.MaxTokens, s.Budget.MaxTokens)
	s.Budget.MaxCostUSD = cmp.Or(e.Budget.MaxCostUSD, s.Budget.MaxCostUSD)
	if e.MovedTo != "" {
		s.Plan.Move(e.MovedFrom, e.MovedTo)
	}
	return nil
}

func (e *RunAmended) describe(*State) Description {
	var parts []string
	if flags := BudgetFlags(e.Budget); flags != "" {
		parts = append(parts, "given "+flags)
	}
	if e.MovedTo != "" {
		parts = append(parts, fmt.Sprintf("moved from %s to %s", e.MovedFrom, e.MovedTo))
	}
	return Description{Text: strings.Join(parts, ", and ")}
}

// StopRequested asks that no more work starts and that live attempts stop.
// Handlers go on, unless the run is abandoned or this is the second request.
type StopRequested struct {
	Cause Cause `json:"cause"`
}

func (e *StopRequested) apply(s *State) error {
	s.Stopping, s.aborting = e.Cause, s.Stopping != "" || e.Cause == Abandon
	for _, a := range s.open {
		a.Stopped = a.Stopped || !s.spared(a.Unit.Step)
	}
	return nil
}

func (e *StopRequested) describe(*State) Description {
	return Description{Cause: e.Cause, Text: fmt.Sprintf("stopping (%s)", e.Cause), News: true}
}

// RunStopped ends an epoch. No attempt is in flight.
type RunStopped struct {
	Status  Status `json:"status"`
	Cause   Cause  `json:"cause,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Outputs Value  `json:"outputs,omitzero"`
	// WakeAt is when the first of its waits ends by itself, if one does.
	WakeAt int64 `json:"wakeAt,omitempty"`
}

func (e *RunStopped) apply(s *State) error {
	s.Status, s.Stopped, s.Driver, s.Stopping = e.Status, e, nil, ""
	return nil
}

func (e *RunStopped) describe(*State) Description {
	return Description{Status: e.Status, Cause: e.Cause, Text: "the run is " + string(e.Status), Aside: joined(string(e.Cause), oneLine(e.Detail))}
}

func (e RunStopped) withoutText() payload {
	e.Detail = ""
	return &e
}
