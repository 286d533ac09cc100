package execute

import (
	"context"
	"time"

	"akm/ir"
)

// Job is one claimed attempt.
type Job struct {
	// Token is unique to the attempt. All its processes inherit it.
	Token string
	// Supersedes has the tokens of the unit's lost attempts. What they left on
	// this machine is killed first, since their driver may be on another.
	Supersedes []string
	Request    ir.Request
	// Credentials are where all the units of the plan find secrets. Those are
	// scrubbed whether or not this request uses them.
	Credentials []ir.Credential

	// Kind is the plan's. Only a workflow's prompts have a preamble.
	Kind ir.Kind
	// UnitID includes its loop and retry suffixes.
	RunID, StepID, UnitID string
	// Loop counts the times that the step has begun.
	Loop int
	// IdempotencyKey is the same for every attempt of the unit.
	IdempotencyKey string

	// Params is an object. Inputs is an object keyed by reference, or nil. Both
	// are canonical, may be megabytes long, and are the same for all jobs with
	// the same RunID, StepID and Loop.
	Params, Inputs ir.JSON
	// InputsAltered marks the parts of Inputs that akm changed. Only a model is given such.
	InputsAltered []ir.Alteration
	// TaskInputs is like Inputs, keyed by name. It is nil unless the work is a
	// task that declares inputs.
	TaskInputs ir.JSON
	// InJob is set inside a GitHub-shaped job. Overlay is an ir.Overlay for Request, or nil.
	InJob   *ir.JobContext
	Overlay ir.JSON
	// computed has the variables of the overlay, once Request has them.
	computed map[string]string
	// Item is nil outside a map.
	Item      ir.JSON
	ItemIndex int

	// Feedback is why the gate rejected the step's previous loop.
	Feedback string
	// Follows is the conversation to add to, with only what is new: Feedback, Correction, and
	// any Interruption, such as "a crash". Session is the one to branch if there is none,
	// or it cannot be taken up. SessionStep is the other step that this should be from.
	Follows, Session *Thread
	Interruption     string
	SessionStep      string
	// Repeats marks an agent after an attempt that may have done part of the work.
	Repeats bool
	// Files is set if the attempt's checkout has checkpoints.
	Files Files
	// Correction is why the previous reply did not match the output schema.
	Correction string
	// Misfit, if set, is that reply. The model is only asked to put it into shape.
	Misfit ir.JSON
	// Artifact makes this a judge's job: Request.Prompt is the rubric, and the
	// output is an object with "complete", "missing" and "feedback". A program
	// is a check, and reads the artifact from stdin.
	Artifact ir.JSON
	// ArtifactAltered marks the parts of Artifact that akm changed.
	ArtifactAltered []ir.Alteration
	// Itemized means that Artifact lists the results of a map's items. The output
	// may then also have "items", the indexes of those at fault.
	Itemized bool

	// Log receives scrubbed output as it comes, never concurrently. Stream is
	// "stdout" or "stderr". The chunk is valid only during the call.
	Log func(stream string, chunk []byte)
	// Sending receives a model request just before it goes out: the scrubbed
	// JSON of the prompt, the persona and the lowering.Invocation.
	Sending func(sent ir.JSON)
	// Spent, if set, receives all that the attempt has used so far, whenever that grows.
	Spent func(ir.Usage)
	// Saved, if set, receives an agent's conversation once it has an id, and whenever more
	// of it is on disk. It is never called concurrently.
	Saved func(ir.Conversation)
}

// Thread is an earlier conversation: as a harness keeps it, and as the journal does.
type Thread struct {
	Conversation *ir.Conversation
	Exchanges    []ir.Exchange
}

// Files is what an attempt can ask of its checkout.
type Files interface {
	// Rewound reports whether the changes of the unit's earlier attempts have been undone.
	Rewound() bool
	// StartOver has them undone, where that can be done.
	StartOver(context.Context) error
}

// WholePrompt returns all that the job would ask of its model.
func (j *Job) WholePrompt() string { return j.prompt("") }

// Result is how an attempt ended. Everything in it is scrubbed.
type Result struct {
	// Failure is empty on success. Detail then explains it.
	Failure ir.Reason
	Detail  string
	// Mismatch marks a reply that arrived whole but did not fit the schema.
	Mismatch bool
	// Transient marks a failure of the provider that is likely to pass, and
	// Systemic one that other units would meet too.
	Transient, Systemic bool
	// Down marks a provider that could not be reached, or could not serve.
	Down bool
	// Output is canonical JSON: the parsed value if there is a schema, else the
	// text as a string, or null if that is empty. After a failure it is
	// whatever text there was.
	Output ir.JSON
	// Altered marks the parts of Output that are not as the step gave them.
	Altered []ir.Alteration
	// Exports are the ir.Exports of a program in a job, or nil, and ExportsAltered is Altered for them.
	Exports        ir.JSON
	ExportsAltered []ir.Alteration
	// Stderr is the last 2,000 characters of that stream.
	Stderr   string
	ExitCode *int
	Usage    ir.Usage
	// Model is the one that served the request, if the engine says.
	Model string
	// ResetAt is when a rate limit or a transient failure ends, if that is known.
	ResetAt time.Time
	// Notices are those that arose at dispatch.
	Notices []ir.Notice
}
