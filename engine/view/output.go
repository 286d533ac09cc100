package view

import (
	"context"
	"io"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Output names a value of a run, which is read only when it is needed.
type Output struct{ value machine.Value }

// Outputs names the run's outputs.
func (r *Report) Outputs() Output {
	if r.State.Stopped == nil {
		return Output{}
	}
	return Output{r.State.Stopped.Outputs}
}

// Artifact names a step's output.
func (r *Report) Artifact(step string) Output {
	st := r.State.Step(step)
	if st == nil || st.Status == machine.Pending {
		return Output{}
	}
	return Output{st.Result.Output}
}

// IsZero reports whether there is no such value.
func (o Output) IsZero() bool { return o.value.IsZero() }

// IsLarge reports whether reading it takes the journal.
func (o Output) IsLarge() bool { return o.value.Blob != "" }

// Load returns its JSON, or nil.
func (o Output) Load(ctx context.Context, r *Report) (ir.JSON, error) { return r.Load(ctx, o.value) }

// Write writes its JSON. Of a map's list it holds one item at a time.
func (o Output) Write(ctx context.Context, r *Report, w io.Writer) error {
	if o.IsLarge() {
		return r.Source.WriteBlob(ctx, w, o.value.Blob)
	}
	_, err := w.Write(o.value.JSON)
	return err
}
