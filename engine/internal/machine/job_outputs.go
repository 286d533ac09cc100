package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
)

// textOutput makes a branch of an output, which is always text.
func (d *decider) textOutput(text string, altered []ir.Alteration, err error) branch {
	b := d.leaf(text)
	if b.foreign, b.err = !github.Inert(text), err; len(altered) > 0 {
		b.Altered = "the result " + altered[0].Detail
	}
	return b
}

// outputOf is textOutput for a step's result, or a part of it. A list or an object is given as JSON.
func (d *decider) outputOf(value ir.JSON, altered []ir.Alteration) branch {
	if expr.IsScalar(value) {
		return d.textOutput(expr.Text(value), altered, nil)
	}
	return d.textOutput(string(value), altered, nil)
}

// outputsOfStep returns what a program wrote to $GITHUB_OUTPUT, the outputs
// of a workflow that declares any, or else a model's reply as "result".
func (d *decider) outputsOfStep(st *Step) branch {
	call := st.Spec.Callee()
	switch {
	case st.Spec.IsProgram():
		exported := d.exportsOf(st)
		return branch{names: slices.Sorted(maps.Keys(exported.Outputs)), member: func(name string) branch {
			return d.textOutput(exported.Outputs[name], ir.Within(exported.altered, "outputs", name), nil)
		}}
	case call != nil && len(call.Outputs) > 0 && len(st.Units) > 0:
		return branch{names: slices.Sorted(maps.Keys(call.Outputs)), member: func(name string) branch {
			// A workflow's jobs have their outputs though one has failed.
			if t := call.Outputs[name].Template; t != "" {
				return d.computedOutput(&jobScope{decider: d, frame: st.Units[0].Frame}, name, t)
			}
			result := st.Units[0].Output()
			return d.outputOf(objectOf(d.load(result))[name], ir.Within(result.Altered, name))
		}}
	case st.Status == Completed && st.Tolerated == nil && !st.inJob.Calls:
		return branch{names: []string{"result"}, member: func(string) branch {
			return d.outputOf(d.load(st.Result.Output), st.Result.Output.Altered)
		}}
	}
	return tree(nil)
}

func (d *decider) computedOutput(in *jobScope, name string, t ir.Template) branch {
	text, err := in.text(t)
	if err != nil {
		err = fmt.Errorf("output %s: %w", name, err)
	}
	return d.textOutput(text, nil, err)
}

// outputsOfJob returns a job's outputs. One that cannot be computed keeps its error.
func (d *decider) outputsOfJob(j *job) branch {
	memo, first := d.memoOf(j), j.steps[0]
	if memo.outputs != nil {
		return *memo.outputs
	}
	outputs := map[string]branch{}
	add := func(from branch) {
		for _, name := range from.names {
			// Of a matrix's legs, the last that gives a value wins, unless one has an error.
			if b, was := from.member(name), outputs[name]; was.err == nil && (was.JSON == nil || b.err != nil || expr.Truthy(b.Value)) {
				outputs[name] = b
			}
		}
	}
	switch {
	case j.passedOver():
	case j.hasLegs():
		for _, u := range first.Units {
			add(d.outputsOfJob(u.Frame.Steps[0].inJob))
		}
	case j.Calls:
		add(d.outputsOfStep(first))
	default:
		for _, name := range slices.Sorted(maps.Keys(j.Outputs)) {
			outputs[name] = d.computedOutput(d.afterJob(j), name, j.Outputs[name])
		}
	}
	memo.outputs = new(tree(outputs))
	return *memo.outputs
}

// faultOfNeeds returns the error of an output of a job that j needs, read or not. On
// GitHub that fails the job with the output, and so j does not run there either.
func (d *decider) faultOfNeeds(j *job) error {
	for _, id := range j.Needs {
		need := j.frame().jobs[id]
		if need == nil || d.resultOf(need) != jobSuccess {
			continue
		}
		outputs := d.outputsOfJob(need)
		for _, name := range outputs.names {
			// An output with a secret in it fails nothing on GitHub.
			err := outputs.member(name).err
			if known, ok := errors.AsType[*stepError](err); err != nil && (!ok || known.reason != ReasonAltered) {
				return fmt.Errorf("it needs job %s, which cannot compute its %w", id, err)
			}
		}
	}
	return nil
}

// declared resolves one of a workflow's outputs.
func (in *scope) declared(output ir.Output) (ir.JSON, []ir.Alteration, error) {
	if output.From != "" {
		return in.resolve(output.From)
	}
	text, err := (&jobScope{decider: in.decider, frame: in.frame}).text(output.Template)
	return in.encode(text), nil, err
}
