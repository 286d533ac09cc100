package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
	"akm/lowering"
)

// Attempt is one dispatch of a unit: what was sent, why so, and what came of it.
type Attempt struct {
	// Number counts from 1 over the whole run.
	Number int    `json:"attempt"`
	StepID string `json:"stepId"`
	UnitID string `json:"unitId"`
	Judge  bool   `json:"judge,omitempty"`
	// Label is as in "item 3". It is empty unless the attempt is of a map's item.
	Label string `json:"-"`
	// Uncollected marks an outcome that came after the driver was lost, and that a resume will record.
	Uncollected bool `json:"-"`
	// Unread marks one that lacks its output, prompt, persona and invocation until Report.Read.
	Unread bool `json:"-"`
	// Request is the plan's, which the caller must not change.
	Request *ir.Request `json:"-"`
	// Outcome is "queued", "running", "completed", "failed", "lost" or "unstarted".
	Outcome       string    `json:"outcome"`
	FailureReason ir.Reason `json:"failureReason,omitempty"`
	Diagnostic    string    `json:"diagnostic,omitempty"`

	Engine         string `json:"engine,omitempty"`
	RequestedModel string `json:"requestedModel,omitempty"`
	ServedModel    string `json:"servedModel,omitempty"`
	// Prompt and Persona are as they were before lowering, and Invocation after.
	// All are exact, but for the secrets that were scrubbed.
	Prompt     string               `json:"prompt,omitempty"`
	Persona    string               `json:"persona,omitempty"`
	Invocation *lowering.Invocation `json:"invocation,omitempty"`
	Argv       []string             `json:"argv,omitempty"`
	Dir        string               `json:"dir"`
	Item       ir.JSON              `json:"item,omitempty"`
	Provenance []ir.Provenance      `json:"provenance"`
	Notices    []ir.Notice          `json:"notices"`

	Output ir.JSON `json:"output,omitempty"`
	// Altered marks the parts of Output that akm had to change.
	Altered []ir.Alteration `json:"altered,omitempty"`
	// Exports are what a program in a job wrote to $GITHUB_OUTPUT and the files beside it.
	Exports  *ir.Exports `json:"exports,omitempty"`
	Stderr   string      `json:"stderr,omitempty"`
	ExitCode *int        `json:"exitCode,omitempty"`
	Usage    ir.Usage    `json:"usage"`

	// Checkpoints are the commits that hold its files before and after.
	Checkpoints *machine.AttemptFiles `json:"checkpoints,omitempty"`

	// Conversation is where its harness keeps its turns. Continues or Branches is the attempt whose
	// conversation it went on from, and Why says why it continued: "interruption", "correction" or "feedback".
	Conversation *ir.Conversation `json:"conversation,omitempty"`
	Continues    int              `json:"continues,omitempty"`
	Why          machine.FollowUp `json:"continuedFor,omitempty"`
	Branches     int              `json:"branches,omitempty"`
	// Fallback is set if its engine is one.
	Fallback *Fallback `json:"fallback,omitempty"`

	// Worker is "machine:pid".
	Worker      string     `json:"worker,omitempty"`
	ScheduledAt time.Time  `json:"scheduledAt"`
	StartedAt   *time.Time `json:"startedAt"`
	FinishedAt  *time.Time `json:"finishedAt"`
}

// Fallback is the attempt whose engine would not serve, for the sake of which another did.
type Fallback struct {
	Attempt int       `json:"afterAttempt"`
	Engine  string    `json:"insteadOf"`
	Reason  ir.Reason `json:"reason"`
	Detail  string    `json:"detail"`
}

// Attempts returns those of one step, or of all if step is empty, lost and
// retried ones included. Those with a large request or output are Unread.
func (r *Report) Attempts(ctx context.Context, step string) ([]Attempt, error) {
	selected, err := r.Select(step)
	if err != nil {
		return nil, err
	}
	attempts := []Attempt{}
	for _, a := range r.State.Attempts {
		if !selected(a) {
			continue
		}
		attempt := r.outlineAttempt(a)
		if err := r.fill(&attempt, a, history.ReadOnly(ctx, r.Source)); err != nil {
			return nil, err
		}
		attempts = append(attempts, attempt)
	}
	return attempts, nil
}

// Attempt returns attempt n in full, and every attempt of the same work in
// outline: with no item, prompt, persona, invocation or output. In a map that
// work is the item, and elsewhere the step, its loops and its judge included.
func (r *Report) Attempt(ctx context.Context, n int) (attempt Attempt, tries []Attempt, err error) {
	if n < 1 || n > len(r.State.Attempts) {
		return attempt, nil, diag.Errorf(diag.InvalidFlagValue, "run %s has no attempt %d", r.State.ID, n)
	}
	of := r.State.Attempts[n-1]
	for _, a := range r.State.Attempts {
		if step := a.Unit.Step; step == of.Unit.Step && (step.Spec.Kind() != ir.MapStep || a.Unit.Index == of.Unit.Index) {
			tries = append(tries, r.outlineAttempt(a))
		}
	}
	attempt = r.outlineAttempt(of)
	if err = r.fill(&attempt, of, history.ReadOnly(ctx, r.Source)); err == nil {
		attempt, err = r.Read(ctx, attempt)
	}
	return attempt, tries, err
}

// LastAttempt returns the number of a step's latest attempt, its judge's aside, or zero.
func (r *Report) LastAttempt(step string) int {
	for _, a := range slices.Backward(r.State.Attempts) {
		if a.Unit.Step.Path == step && !a.Unit.IsJudge() {
			return a.Number
		}
	}
	return 0
}

// outlineAttempt gives all that needs no blob.
func (r *Report) outlineAttempt(a *machine.Attempt) Attempt {
	spec := a.Spec()
	attempt := Attempt{
		Number: a.Number, StepID: a.Unit.Step.Path, UnitID: a.UnitID(), Judge: a.Unit.IsJudge(), Label: a.Unit.Label(), Request: &spec.Request,
		RequestedModel: spec.Request.Model, Usage: a.Usage, Dir: cmp.Or(a.Dir, spec.Request.Context.Dir),
		Provenance: append([]ir.Provenance{}, spec.Provenance...), Notices: append([]ir.Notice{}, spec.Notices...),
		ScheduledAt: instant(a.ScheduledAt), StartedAt: moment(a.ClaimedAt), FinishedAt: moment(a.ClosedAt),
	}
	if engine := spec.Request.Engine; engine != nil {
		attempt.Engine = engine.Name
	} else if exec := spec.Request.Exec; exec != nil {
		attempt.Argv = exec.Argv
	}
	if attempt.Conversation = a.Conversation; a.Conversation != nil {
		attempt.Dir = a.Conversation.Dir
	}
	if a.TookUp() == a.Follows && a.Follows != nil {
		attempt.Continues, attempt.Why = a.Follows.Number, a.Why
	} else if from := a.TookUp(); from != nil {
		attempt.Branches = from.Number
	}
	if d := a.Displaced(); d != nil {
		attempt.Fallback = &Fallback{d.Number, d.Spec().Server(), d.Ended.Failure, d.Ended.Detail}
	}
	if a.Worker != nil {
		attempt.Worker = fmt.Sprintf("%s:%d", a.Worker.Machine, a.Worker.PID)
	}
	attempt.Outcome = r.outcome(a)
	if a.Unstarted {
		attempt.StartedAt = nil
	} else if ended := r.ended(a); ended != nil {
		attempt.report(ended)
		attempt.Usage, attempt.Uncollected = cmp.Or(ended.Usage, a.Usage), a.Ended == nil
	}
	return attempt
}

// HasTurns reports whether the attempt's output is an agent's events, which can be told as its turns.
func (a Attempt) HasTurns() bool {
	return a.Request.Engine != nil && lowering.NewTranscript(a.Request.Engine.Platform) != nil
}

// ended returns an attempt's report, whether or not a driver has recorded it, or nil.
func (r *Report) ended(a *machine.Attempt) *machine.AttemptEnded {
	return cmp.Or(a.Ended, r.Orphans[a.Number].Ended)
}

func (r *Report) outcome(a *machine.Attempt) string {
	_, orphaned := r.Orphans[a.Number]
	switch open, ended := r.State.Open(a.Number) != nil && !orphaned, r.ended(a); {
	case open && a.Worker == nil:
		return "queued"
	case open:
		return string(Running)
	case a.Unstarted:
		return "unstarted"
	case ended == nil:
		return "lost"
	case ended.Failure != "":
		return string(Failed)
	default:
		return string(Completed)
	}
}

func (a *Attempt) report(e *machine.AttemptEnded) {
	a.FailureReason, a.Diagnostic, a.ServedModel, a.Altered = e.Failure, e.Detail, e.Model, e.Output.Altered
	a.Checkpoints = e.Files
	a.Stderr, a.ExitCode, a.Notices = e.Stderr, e.ExitCode, append(a.Notices, e.Notices...)
	a.StartedAt, a.FinishedAt = moment(e.StartedAt), moment(e.EndedAt)
}

// fillFromJob adds the script as it was run, and what it exported.
func (a *Attempt) fillFromJob(from *machine.Attempt, blobs machine.Blobs) error {
	var overlay ir.Overlay
	if start := from.Unit.Step.Start; start != nil {
		if err := decodeValue(start.Overlay, blobs, &overlay); err != nil {
			return err
		}
	}
	if overlay.Exec != nil {
		a.Argv = overlay.Exec.Argv
	}
	if from.Ended == nil {
		return nil
	}
	return decodeValue(from.Ended.Exports, blobs, &a.Exports)
}

func decodeValue[T any](v machine.Value, blobs machine.Blobs, into *T) error {
	data, err := v.Load(blobs)
	if err != nil || data == nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// fill adds the item, and the request and the output unless either is large.
func (r *Report) fill(a *Attempt, from *machine.Attempt, blobs machine.Blobs) (err error) {
	if a.Item, err = from.Unit.Item(blobs); err != nil {
		return err
	}
	if err := a.fillFromJob(from, blobs); err != nil {
		return err
	}
	request, output := r.exchange(from)
	if a.Unread = request.Blob != "" || output.Blob != ""; a.Unread {
		return nil
	}
	return a.fillExchange(request, output, blobs)
}

// Read completes an attempt that is Unread.
func (r *Report) Read(ctx context.Context, a Attempt) (Attempt, error) {
	if !a.Unread {
		return a, nil
	}
	request, output := r.exchange(r.State.Attempts[a.Number-1])
	a.Unread = false
	err := a.fillExchange(request, output, history.ReadOnly(ctx, r.Source))
	return a, err
}

func (r *Report) exchange(a *machine.Attempt) (request, output machine.Value) {
	if request = r.Orphans[a.Number].Sent; request.IsZero() {
		request = a.Sent
	}
	if ended := r.ended(a); ended != nil {
		output = ended.Output
	}
	return request, output
}

func (a *Attempt) fillExchange(request, output machine.Value, blobs machine.Blobs) (err error) {
	if a.Output, err = output.Load(blobs); err != nil {
		return err
	}
	data, err := request.Load(blobs)
	if err != nil || data == nil {
		return err
	}
	var sent struct {
		Prompt, Persona string
		Invocation      lowering.Invocation
	}
	if err := json.Unmarshal(data, &sent); err != nil {
		return fmt.Errorf("reading the request of attempt %d: %w", a.Number, err)
	}
	a.Prompt, a.Persona, a.Invocation = sent.Prompt, sent.Persona, &sent.Invocation
	if process := sent.Invocation.Process; process != nil {
		a.Argv = slices.Clone(process.Argv)
	}
	return nil
}
