package history

import (
	"context"
	"slices"

	"akm/engine/internal/machine"
	"akm/ir"
	"akm/journal"
)

// Summary is what the index holds of a run, so that a listing folds nothing.
type Summary struct {
	ID         string         `json:"id"`
	Kind       ir.Kind        `json:"kind"`
	Ref        string         `json:"ref"`
	Title      string         `json:"title,omitempty"`
	Scope      string         `json:"scope"`
	Params     machine.Value  `json:"params"`
	Status     machine.Status `json:"status"`
	Cause      machine.Cause  `json:"cause,omitempty"`
	Trigger    string         `json:"trigger,omitempty"`
	Unattended bool           `json:"unattended,omitempty"`
	Parent     string         `json:"parent,omitempty"`
	Imported   bool           `json:"imported,omitempty"`
	// HasFiles marks a run that has checkouts or checkpoints.
	HasFiles bool `json:"hasFiles,omitempty"`
	// HasConversations marks one whose agents have left transcripts, or that has some from its parent.
	HasConversations bool `json:"hasConversations,omitempty"`
	// Step is the first that is not done.
	Step      string `json:"step,omitempty"`
	StepTitle string `json:"stepTitle,omitempty"`
	// Why is the summary of that step, if it has failed or blocked the run.
	Why string `json:"why,omitempty"`
	// Rejected means that a person's answer has.
	Rejected bool          `json:"rejected,omitempty"`
	Stopping machine.Cause `json:"stopping,omitempty"`
	// Queues is set while every open attempt waits in one of these named queues.
	Queues []string `json:"queues,omitempty"`
	// PausedMs is how long the run lay stopped before its resumptions.
	PausedMs int64 `json:"pausedMs,omitempty"`
	// Driver is nil if the run stopped in good order.
	Driver *machine.Process `json:"driver,omitempty"`
	// WakeAt is set while the run does nothing but wait for that time.
	WakeAt    int64    `json:"wakeAt,omitempty"`
	CreatedAt int64    `json:"createdAt"`
	UpdatedAt int64    `json:"updatedAt"`
	Usage     ir.Usage `json:"usage"`
}

// Summarize describes s.
func Summarize(s *machine.State) Summary {
	sum := Summary{
		ID: s.ID, Kind: s.Plan.Kind, Ref: s.Plan.Ref, Title: s.Plan.Title, Scope: s.Scope, Params: s.Params,
		Status: s.Status, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt, Usage: s.Spending(),
		Trigger: s.Origin.Trigger, Unattended: s.Origin.Unattended != nil,
	}
	sum.HasFiles = len(s.Checkouts) > 1 || s.Repo() != ""
	sum.HasConversations = len(s.Conversations(true)) > 0
	if s.Driver != nil {
		sum.Driver = &s.Driver.Driver
	}
	if s.Parent != nil {
		sum.Parent = s.Parent.Run
	}
	if s.Stopped != nil {
		sum.Cause = s.Stopped.Cause
	}
	if len(s.OpenAttempts()) == 0 && s.Status == machine.Active {
		sum.WakeAt = s.WakeAt(s.UpdatedAt)
	}
	if st := s.Current(); st != nil {
		if sum.Step = st.Path; st.Spec.Title != st.Spec.ID {
			sum.StepTitle = st.Spec.Title
		}
		if s.Status != machine.Active && st.Status == s.Status {
			sum.Why, sum.Rejected = st.Summary(), st.Rejected()
		}
	}
	sum.Stopping, sum.Queues = s.Stopping, awaitedQueues(s)
	sum.PausedMs = machine.Paused(s.Pauses(), s.CreatedAt, s.UpdatedAt).Milliseconds()
	return sum
}

func awaitedQueues(s *machine.State) (queues []string) {
	for _, a := range s.OpenAttempts() {
		if queue := s.Queue(a); queue == "" || a.Worker != nil {
			return nil
		} else if !slices.Contains(queues, queue) {
			queues = append(queues, queue)
		}
	}
	return queues
}

// Index writes the run's entry.
func (r *Run) Index(ctx context.Context) error {
	sum := Summarize(r.State)
	sum.Imported = r.Imported
	summary, err := ir.Encode(sum)
	if err != nil {
		return err
	}
	entry := journal.Entry{Run: r.ID, Scope: r.State.Scope, Ref: r.State.Plan.Ref, Head: r.Head, Summary: summary}
	return r.journal.PutEntry(ctx, entry)
}

// Stopped reports whether the run has ended, or was halted on purpose.
func (s Summary) Stopped() bool { return s.Status != machine.Active || s.Cause != "" }
