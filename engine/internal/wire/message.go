// Package wire defines what drivers, workers and control commands say to each other. Any message may
// be lost or repeated: only the journal and the inbox are authoritative. Of ours it imports journal,
// machine and ir.
package wire

import (
	"akm/engine/internal/files"
	"akm/engine/internal/machine"
	"akm/ir"
)

// RunAddress is where a run's driver listens.
func RunAddress(run string) string { return "run-" + run }

// WorkerAddress is where a worker listens.
func WorkerAddress(worker string) string { return "worker-" + worker }

// The addresses of an engine's own worker, on the pipes between them.
const (
	// StartAddress hears that the worker is needed.
	StartAddress = "start"
	// OfferAddress is the worker's private queue.
	OfferAddress = "offer"
)

// Offer is the copy of a unit-scheduled event that waits in a work queue.
type Offer struct {
	machine.UnitScheduled
	Run string `json:"run"`
}

// ToDriver has exactly one field set.
type ToDriver struct {
	Claim    *Claim                     `json:"claim,omitempty"`
	Sent     *machine.AttemptSent       `json:"sent,omitempty"`
	Spent    *machine.AttemptSpent      `json:"spent,omitempty"`
	Saved    *machine.ConversationSaved `json:"saved,omitempty"`
	Delivery *Delivery                  `json:"delivery,omitempty"`
	Stop     *machine.StopRequested     `json:"stop,omitempty"`
	Answer   *machine.ApprovalAnswered  `json:"answer,omitempty"`
	Signal   *machine.SignalSent        `json:"signal,omitempty"`
	// Yield names a driver that is being replaced by force.
	Yield string `json:"yield,omitempty"`
}

// Claim asks for an attempt. It is granted once, and only once it is journaled.
type Claim struct {
	Attempt int             `json:"attempt"`
	Worker  machine.Process `json:"worker"`
	Queue   string          `json:"queue"`
}

// Report is how an attempt closed. It is also what the inbox holds, and has one
// of Ended and Lost.
type Report struct {
	Ended *machine.AttemptEnded `json:"ended,omitempty"`
	Lost  *machine.AttemptLost  `json:"lost,omitempty"`
	// Sent and Conversation repeat the attempt's earlier messages, which no driver may have received.
	Sent         machine.Value    `json:"sent,omitzero"`
	Conversation *ir.Conversation `json:"conversation,omitempty"`
}

// Delivery holds a worker's reports of attempts that have ended.
type Delivery struct {
	Reports []Report `json:"reports"`
	// Wants names a queue from which the worker takes all that is scheduled
	// next. A result and the following claim then cost one sync, not two.
	Wants string `json:"wants,omitempty"`
}

// Reply is a driver's answer, sent after the journal has what was said.
type Reply struct {
	// Refusal says why the message had no effect.
	Refusal string `json:"refusal,omitempty"`
	// Late lists the delivered attempts that had been given up as lost.
	Late []int `json:"late,omitempty"`
	// Work has been claimed for the worker that asked.
	Work []Assignment `json:"work,omitempty"`
}

// Assignment is all that a worker needs to perform a claimed attempt.
type Assignment struct {
	// Terms is left out of a message if it is that of the assignment before.
	*Terms `json:"terms,omitempty"`

	Attempt int    `json:"attempt"`
	Token   string `json:"token"`
	Unit    string `json:"unit"`
	Key     string `json:"key"`
	// Supersedes has the tokens of the unit's lost attempts.
	Supersedes []string `json:"supersedes,omitempty"`
	Item       ir.JSON  `json:"item,omitempty"`
	Index      int      `json:"index,omitempty"`
	Correction string   `json:"correction,omitempty"`
	// Misfit is an earlier reply that missed its schema. If it is set, the attempt asks the model to
	// reformat it, and does not perform the request again.
	Misfit machine.Value `json:"misfit,omitzero"`
	// Follows is the conversation that the attempt adds to, and Interruption what cut that
	// short, if anything did. Session is the one that it branches otherwise.
	Follows      *machine.Thread `json:"follows,omitempty"`
	Interruption string          `json:"interruption,omitempty"`
	Session      *machine.Thread `json:"session,omitempty"`
	// SessionStep is the step that the unit names, whether or not that has had a conversation.
	SessionStep string `json:"sessionStep,omitempty"`
	// Repeats marks an agent after an attempt of its unit that may have done part of the work.
	Repeats bool `json:"repeats,omitempty"`
	// Files is set if the attempt has checkpoints.
	Files *files.Attempt `json:"files,omitempty"`
}

// Terms are what the items of a map have in common. Attempts share them, and so
// must not change them.
type Terms struct {
	Kind        ir.Kind         `json:"kind"`
	Step        string          `json:"step"`
	Loop        int             `json:"loop,omitempty"`
	Request     ir.Request      `json:"request"`
	Credentials []ir.Credential `json:"credentials,omitempty"`
	Params      machine.Value   `json:"params"`
	Inputs      machine.Value   `json:"inputs,omitzero"`
	TaskInputs  machine.Value   `json:"taskInputs,omitzero"`
	Artifact    machine.Value   `json:"artifact,omitzero"`
	// Job is set inside a GitHub-shaped job, and Overlay is an ir.Overlay for Request.
	Job      *ir.JobContext `json:"job,omitempty"`
	Overlay  machine.Value  `json:"overlay,omitzero"`
	Feedback string         `json:"feedback,omitempty"`
	// Itemized means that Artifact lists the results of a map's items.
	Itemized bool `json:"itemized,omitempty"`
}

// Inquiry asks a worker about attempts that are claimed in its name.
type Inquiry struct {
	Run      string `json:"run"`
	Attempts []int  `json:"attempts"`
	// Stop has the attempts that must stop.
	Stop []int `json:"stopping,omitempty"`
	// Queue is that of the asker's own worker.
	Queue string `json:"queue"`
}

// Denial lists the attempts that a worker does not have, and now never starts.
// Any of them that it did perform is in the journal or the inbox.
type Denial struct {
	Attempts []int `json:"attempts"`
}
