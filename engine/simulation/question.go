package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"akm/engine/internal/execute"
	"akm/engine/internal/machine"
	"akm/ir"
)

// Asked is who a question is put to.
type Asked string

// Those who are asked, as a message names them.
const (
	Program Asked = "a program"
	Model   Asked = "a model"
	Judge   Asked = "a judge"
	Person  Asked = "a person"
	Signal  Asked = "a signal"
	Git     Asked = "a merge"
)

// Question is a point at which a run needs the outside world.
type Question struct {
	// Name is the step's path, with the loop of its gate, the item of its map and
	// the role, as in "ship/review~l2[3]" or "build:check".
	Name string
	Of   Asked
	// Prompt returns all that a model or a judge is sent. It is nil for the others.
	Prompt func() (string, error)
}

// Misfit is a stub that cannot be the answer to its question.
type Misfit struct{ Message, Remedy string }

func (m *Misfit) Error() string { return m.Message }

// nameOf names who answers at a step. Item is negative unless a map's unit does.
func nameOf(st *machine.Step, item int, role ir.Role) string {
	name := st.Path
	if st.Loop > 1 {
		name += fmt.Sprint("~l", st.Loop)
	}
	if item >= 0 && st.Spec.Kind() == ir.MapStep {
		name += fmt.Sprintf("[%d]", item)
	}
	return strings.TrimSuffix(name+":"+string(role), ":")
}

func unitName(u *machine.Unit) string {
	return nameOf(u.Step, u.Index, map[int]ir.Role{machine.JudgeIndex: ir.RoleJudge, machine.CheckIndex: ir.RoleCheck}[u.Index])
}

func personName(st *machine.Step) string {
	if st.Spec.Kind() == ir.ApprovalStep {
		return nameOf(st, -1, ir.RoleStep)
	}
	return nameOf(st, -1, ir.RoleApproval)
}

func askedBy(u *machine.Unit) Asked {
	switch {
	case u.Spec().Request.Exec != nil:
		return Program
	case u.IsJudge():
		return Judge
	}
	return Model
}

// Example is an answer that would do, as a test case spells it.
func (a Asked) Example() string {
	return map[Asked]string{
		Program: "{output: ok} or {fail: broken}", Model: "{output: Done.} or {fail: broken}",
		Judge: "{approve: true} or {reject: Too long.}", Person: "{approve: true}, {reject: Not yet.} or {unanswered: true}",
		Signal: "{output: data} or {unanswered: true}", Git: "{} or {conflict: main.go}",
	}[a]
}

// ask returns the world's answer, unless it has a part that would be ignored.
func (r *run) ask(q Question) (ir.Stub, error) {
	stub, err := r.world.Answer(q)
	if err != nil {
		return stub, err
	}
	if q.Of == Signal && stub.Reason == ir.ReasonTimeout {
		stub.Reason, stub.Unanswered = "", true
	}
	verdict := stub.Approved || stub.Rejected
	for _, part := range []struct {
		given bool
		what  string
		fits  []Asked
	}{
		{stub.Output != nil, "an output", []Asked{Program, Model, Signal}},
		{stub.Outputs != nil || stub.Env != nil, `"outputs" or "env"`, []Asked{Program}},
		{stub.Reason != "", "a failure", []Asked{Program, Model, Judge}},
		{verdict, "a verdict", []Asked{Judge, Person}},
		{stub.By != "", `"by"`, []Asked{Person}},
		{stub.Unanswered, `"unanswered"`, []Asked{Person, Signal}},
		{stub.Conflict != "", "a conflict", []Asked{Git}},
		{stub.Items != nil, `"items"`, []Asked{Judge, Git}},
		{stub.Transient || stub.Down, "a provider's failure", []Asked{Model, Judge}},
		{stub.CostUSD != nil || stub.Tokens != nil, "a cost", []Asked{Model, Judge}},
	} {
		if part.given && !slices.Contains(part.fits, q.Of) {
			return stub, &Misfit{fmt.Sprintf("%s is %s, and does not take %s", q.Name, q.Of, part.what), "Write " + q.Of.Example() + "."}
		}
	}
	if (q.Of == Judge || q.Of == Person) && !verdict && stub.Reason == "" && !stub.Unanswered {
		return stub, &Misfit{fmt.Sprintf("%s is %s, and needs a verdict", q.Name, q.Of), "Write " + q.Of.Example() + "."}
	}
	return stub, nil
}

// prompt is what a worker would send for the attempt.
func (r *run) prompt(a *machine.Attempt) (string, error) {
	u, st := a.Unit, a.Unit.Step
	var errs []error
	load := func(v machine.Value) ir.JSON {
		data, err := v.Load(r.blobs)
		errs = append(errs, err)
		return data
	}
	item, err := u.Item(r.blobs)
	job := execute.Job{
		Request: u.Spec().Request, Kind: r.state.Plan.Kind, RunID: RunID, StepID: st.Path, UnitID: a.UnitID(),
		Params: load(r.state.ParamsOf(st)), Item: item, ItemIndex: u.ItemIndex(), Correction: u.Correction(),
	}
	job.Request.Prompt = new(r.overlayOf(st)).Fill(job.Request.Prompt)
	if u.IsJudge() {
		job.Artifact, job.Itemized = load(st.Gate.Artifact), st.Itemized()
	} else {
		job.Inputs, job.TaskInputs, job.Feedback = load(st.Start.Inputs), load(st.Start.TaskInputs), st.Feedback()
	}
	return job.WholePrompt(), errors.Join(append(errs, err)...)
}
