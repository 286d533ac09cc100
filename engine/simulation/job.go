package simulation

import (
	"encoding/json"
	"math"
	"slices"

	"akm/engine/internal/machine"
	"akm/ir"
)

// overlayOf returns what was computed for a step of a GitHub-shaped job. For any other it is empty.
func (r *run) overlayOf(st *machine.Step) (overlay ir.Overlay) {
	// The blobs are in memory, and the machine has encoded the overlay itself.
	if data, _ := st.Start.Overlay.Load(r.blobs); data != nil {
		_ = json.Unmarshal(data, &overlay)
	}
	return overlay
}

// limitMs returns how long an attempt may take, by its own timeout and by its job's.
func (r *run) limitMs(a *machine.Attempt) int64 {
	limit := int64(math.MaxInt64)
	if computed := r.overlayOf(a.Unit.Step).TimeoutMs; computed > 0 {
		limit = computed
	} else if own, limited := a.Unit.Spec().Request.Timeout(); limited {
		limit = own.Milliseconds()
	}
	if job := r.state.JobContext(a); job != nil {
		limit = min(limit, job.LeftMs)
	}
	return limit
}

func (r *run) exportsOf(stub ir.Stub, q Question, u *machine.Unit) (machine.Value, error) {
	if stub.Outputs == nil && stub.Env == nil {
		return machine.Value{}, nil
	} else if u.Step.Spec.InJob == nil {
		return machine.Value{}, &Misfit{q.Name + ` is not a step of a YAML workflow, so it has no "outputs" or "env"`, "Write " + q.Of.Example() + "."}
	}
	data, err := ir.Canonical(ir.Exports{Outputs: stub.Outputs, Env: stub.Env})
	if err != nil {
		return machine.Value{}, err
	}
	return machine.NewValue(data, r.blobs)
}

// halt ends an attempt at once, in place of the answer that is on its way.
func (r *run) halt(attempt int) {
	i := slices.IndexFunc(r.coming, func(next arrival) bool {
		return next.fact.AttemptEnded != nil && next.fact.AttemptEnded.Attempt == attempt
	})
	if i >= 0 && r.coming[i].at > r.now {
		ended := &machine.AttemptEnded{Attempt: attempt, StartedAt: r.coming[i].fact.AttemptEnded.StartedAt, EndedAt: r.now, Failure: ir.ReasonAborted}
		r.coming = slices.Delete(r.coming, i, i+1)
		r.send(0, machine.Event{AttemptEnded: ended})
	}
}
