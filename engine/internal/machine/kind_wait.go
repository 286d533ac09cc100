package machine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"akm/ir"
	"akm/schemas"
)

// maxKeptSignals bounds the signals that no step has taken yet.
const maxKeptSignals = 1000

// waitKind waits for a time or for a signal.
type waitKind struct{ unitKind }

func (waitKind) begin(d *decider, st *Step) {
	wait := st.Spec.Wait
	d.start(st, func(start *StepStarted) error {
		if wait.Until == "" {
			if wait.Signal == "" || wait.TimeoutMs > 0 {
				start.Deadline = d.tick.Now + wait.ForMs + wait.TimeoutMs
			}
			return nil
		}
		value, err := d.scopeOf(st).whole(wait.Until)
		if err != nil {
			return err
		}
		var until *time.Time
		if json.Unmarshal(value, &until) != nil || until == nil {
			return fmt.Errorf("%s is %.80s, and not a time with its zone, such as 2030-01-31T09:00:00Z", wait.Until, value)
		}
		start.Deadline = max(until.UnixMilli(), 1)
		return nil
	})
}

func (waitKind) width(*Step) int { return 0 }

// result has the status Pending while the wait goes on.
func (waitKind) result(d *decider, st *Step) StepFinished {
	wait, deadline := st.Spec.Wait, st.Start.Deadline
	if reusable := d.ReusableBy(st); reusable != nil && !reusable.Passed.IsZero() {
		return completed(reusable.Passed)
	}
	for _, signal := range d.kept {
		if signal.Name == wait.Signal && (deadline == 0 || signal.at <= deadline) {
			return StepFinished{Status: Completed, Output: signal.Data, Signal: signal.number}
		}
	}
	detail := fmt.Sprintf("the signal %s did not come by %s", wait.Signal, timestamp(deadline))
	switch {
	case deadline == 0 || d.tick.Now < deadline:
		return StepFinished{Status: Pending}
	case wait.Signal == "":
		return completed(null)
	case wait.ContinueOnError:
		return StepFinished{Status: Completed, Output: null, Reason: ir.ReasonTimeout, Detail: detail}
	default:
		return StepFinished{Status: Failed, Reason: ir.ReasonTimeout, Detail: detail, Restart: true}
	}
}

func (waitKind) opening(st *Step, start *StepStarted) string {
	text := "waiting"
	if signal := st.Spec.Wait.Signal; signal != "" {
		text += " for the signal " + signal
	}
	if start.Deadline != 0 {
		text += " until " + timestamp(start.Deadline)
	}
	return text
}

func (k waitKind) summary(st *Step) string {
	switch {
	case st.Status == Pending:
		return k.opening(st, st.Start)
	case st.Result.Reason != "":
		return fmt.Sprint("went on after ", st.Result.Reason)
	case st.Result.Signal != 0:
		return "got the signal " + st.Spec.Wait.Signal
	default:
		return "completed"
	}
}

// Waiting reports whether the step waits for a person, a signal or a time.
func (st *Step) Waiting() bool { return st.Asking() || st.underway() && st.Spec.Kind() == ir.WaitStep }

// Signal names the signal that the step waits for just now, if there is one.
func (st *Step) Signal() string {
	if st.underway() && st.Spec.Kind() == ir.WaitStep {
		return st.Spec.Wait.Signal
	}
	return ""
}

// sleeping reports whether the step waits for a time and nothing else.
func (st *Step) sleeping() bool { return st.Waiting() && !st.Asking() && st.Signal() == "" }

// CheckSignal says why the run cannot take a signal, if it cannot.
func (s *State) CheckSignal(name string, data ir.JSON) error {
	var names []string
	var misfit error
	fits := false
	for step := range s.Plan.Steps() {
		if step.Kind() != ir.WaitStep || step.Wait.Signal == "" {
			continue
		}
		if names = append(names, step.Wait.Signal); step.Wait.Signal == name {
			err := fitsSignal(step, data)
			fits, misfit = fits || err == nil, cmp.Or(misfit, err)
		}
	}
	// Where several steps wait for one name, the data must suit the one that would get it.
	if i := slices.IndexFunc(s.agenda.waiting, func(st *Step) bool { return st.Signal() == name }); i >= 0 && name != "" {
		misfit = fitsSignal(s.agenda.waiting[i].Spec, data)
		fits = misfit == nil
	}
	switch {
	case names == nil:
		return fmt.Errorf("no step of run %s waits for a signal", s.ID)
	case !slices.Contains(names, name):
		return fmt.Errorf("no step of run %s waits for the signal %q; it knows %q", s.ID, name, slices.Compact(slices.Sorted(slices.Values(names))))
	case !fits:
		return misfit
	case s.Status != Active && s.Status != Blocked:
		return fmt.Errorf("run %s is %s, and takes no signal%s", s.ID, s.Status, map[Status]string{Failed: " until it is resumed"}[s.Status])
	case len(s.kept) >= maxKeptSignals:
		return fmt.Errorf("run %s already keeps %d signals that no step has taken, which is the limit", s.ID, maxKeptSignals)
	}
	return nil
}

func fitsSignal(step *ir.Step, data ir.JSON) error {
	if step.Output == nil {
		return nil
	}
	if err := schemas.Validate(step.Output, data); err != nil {
		return fmt.Errorf("the signal's data does not match the schema of step %s: %w", step.ID, err)
	}
	return nil
}

// SignalSent is a signal from outside. It is kept until a step takes it, and
// steps take those of one name in the order in which they were sent.
type SignalSent struct {
	// ID is the sender's, so that a message which is repeated makes one signal.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	Data Value  `json:"data"`
	By   string `json:"by"`
}

// HasSignal reports whether a signal with this ID has been sent.
func (s *State) HasSignal(id string) bool { return slices.Contains(s.signals, id) }

// keptSignal is a signal that no step has taken. They count from 1 over the run.
type keptSignal struct {
	*SignalSent
	number int
	at     int64
}

// apply lets a blocked run go on as far as it can, as an answer does.
func (e *SignalSent) apply(s *State) error {
	s.signals = append(s.signals, e.ID)
	if s.kept = append(s.kept, keptSignal{e, len(s.signals), s.UpdatedAt}); s.Status == Blocked {
		s.Status = Active
	}
	return nil
}

func (e *SignalSent) describe(*State) Description {
	return Description{Text: fmt.Sprintf("got the signal %s from %s", e.Name, e.By), News: true}
}
