package machine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/internal/secret"
	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
)

// A branch is part of a job's contexts: a value, or an object whose members are made when they are read.
type branch struct {
	expr.Value
	err error
	// foreign marks what the files do not fix, such as an input or an output, and is not inert.
	foreign bool

	names  []string
	member func(name string) branch
	// exact makes names match only in their own case.
	exact bool
	// hasOutputs marks a step or a job.
	hasOutputs bool
}

func (d *decider) leaf(value any) branch { return branch{Value: expr.Value{JSON: d.encode(value)}} }

func tree(members map[string]branch) branch {
	return branch{names: slices.Sorted(maps.Keys(members)), member: func(name string) branch { return members[name] }}
}

// objectOf returns nil for what is no object.
func objectOf(value ir.JSON) (object members) {
	_ = json.Unmarshal(value, &object)
	return object
}

// Lookup implements expr.Scope.
func (in *jobScope) Lookup(keys []string) (expr.Value, int, error) {
	found, used := in.find(keys)
	return found.Value, used, found.err
}

// find follows keys as far as there are branches, and returns the value there. What is missing is null.
func (in *jobScope) find(keys []string) (b branch, used int) {
	for b, used = in.context(keys[0]), 1; b.member != nil && used < len(keys); used++ {
		i := slices.Index(b.names, keys[used])
		if i < 0 && !b.exact {
			i = slices.IndexFunc(b.names, func(name string) bool { return strings.EqualFold(name, keys[used]) })
		}
		if i < 0 {
			return branch{}, used + 1
		}
		b = b.member(b.names[i])
	}
	return in.flatten(b), used
}

// flatten makes a value of a branch, with its members in their order and the marks of them all.
func (in *jobScope) flatten(b branch) branch {
	if b.member == nil {
		return b
	}
	var whole branch
	var fields [][]byte
	for _, name := range b.names {
		// So needs.*.result works though an output is altered, or could not be pasted.
		if b.hasOutputs && name == "outputs" && !in.readsOutputs {
			continue
		}
		member := in.flatten(b.member(name))
		if member.JSON == nil {
			member.JSON = null.JSON
		}
		fields = append(fields, fmt.Appendf(nil, "%s:%s", in.encode(name), member.JSON))
		whole.Altered, whole.err = cmp.Or(whole.Altered, member.Altered), cmp.Or(whole.err, member.err)
		whole.foreign = whole.foreign || member.foreign || !github.Inert(name)
	}
	whole.JSON = fmt.Appendf(nil, "{%s}", bytes.Join(fields, []byte(",")))
	return whole
}

func (in *jobScope) context(name string) branch {
	switch {
	case name == "inputs":
		return in.inputsOf(in.frame.workflow(), false)
	case name == "github":
		return in.github()
	case name == "jobs":
		return in.jobsOf(in.frame, slices.Sorted(maps.Keys(in.frame.jobs)))
	case in.job == nil:
	case name == "needs":
		return in.jobsOf(cmp.Or(in.job.whole, in.job).frame(), in.job.Needs)
	case name == "matrix":
		return in.matrix()
	case name == "env":
		return in.environment()
	case name == "steps":
		return in.earlierSteps()
	case name == "runner":
		return tree(map[string]branch{
			"os": in.local("runner.os", in.runner().OS), "arch": in.local("runner.arch", in.runner().Arch), "temp": in.local("runner.temp", in.tempOf(in.job)),
		})
	case name == "job" && in.Status("cancelled"):
		return tree(map[string]branch{"status": in.leaf(jobCancelled)})
	case name == "job" && in.Status("failure"):
		return tree(map[string]branch{"status": in.leaf(jobFailure)})
	case name == "job":
		return tree(map[string]branch{"status": in.leaf(jobSuccess)})
	}
	return branch{err: fmt.Errorf("there is no context %s here", name)}
}

func (in *jobScope) github() branch {
	members := map[string]branch{
		"run_id": in.leaf(in.ID), "workflow": in.leaf(in.Plan.Title), "event_name": in.leaf(in.eventName()),
		"event": tree(map[string]branch{"inputs": in.inputsOf(in.root, true)}),
	}
	if in.job != nil {
		members["job"], members["workspace"] = in.leaf(in.job.ID), in.local("github.workspace", in.workspaceOf(in.job))
	}
	return tree(members)
}

// local is a fact about the driver's machine, which is not known of a queue's workers.
func (in *jobScope) local(name, value string) branch {
	b, queue := in.leaf(value), in.Origin.Queue
	if queue == "" && !in.choosesRunner {
		queue, b.err = in.queueOf(in.job)
	}
	// On GitHub no such path has a space, so scripts paste it without quotes.
	if b.foreign = !github.Inert(value); queue != "" || value == "" {
		b.err = fmt.Errorf(`%s is not known for a job on a queue, or in an isolated checkout: use "$%s" in the script`,
			name, strings.ToUpper(strings.ReplaceAll(name, ".", "_")))
	}
	return b
}

// inputsOf returns the params of the workflow that a frame is, as text if that is asked for.
func (d *decider) inputsOf(f *Frame, asText bool) branch {
	declared, written := d.Plan.Params, map[string]ir.JSON(nil)
	if f.Unit != nil {
		call := f.Unit.Step.Spec.Callee()
		declared, written = call.Params, call.With.Values
	}
	return branch{names: slices.Sorted(maps.Keys(declared)), member: func(name string) (b branch) {
		var schema struct {
			Type, Default ir.JSON
			Enum          []ir.JSON
		}
		_ = json.Unmarshal(declared[name], &schema) // What it does not declare stays empty.
		if b.JSON = (&scope{decider: d, frame: f}).params()[name]; b.JSON == nil {
			b.JSON = ir.JSON(cmp.Or(map[string]string{`"boolean"`: "false", `"number"`: "0"}[string(schema.Type)], `""`))
		}
		fixed := written[name] != nil || schema.Enum != nil || string(b.JSON) == string(schema.Default)
		if b.foreign = !fixed && !isInert(b.JSON); asText {
			b.JSON = d.encode(expr.Text(b.JSON))
		}
		return b
	}}
}

func (in *jobScope) matrix() branch {
	if in.job.whole == nil {
		return branch{}
	}
	item, err := in.frame.Unit.Item(in.blobs)
	in.note(err)
	values := objectOf(item)
	return branch{names: slices.Sorted(maps.Keys(values)), member: func(key string) branch {
		return branch{Value: expr.Value{JSON: values[key]}, foreign: !in.job.Strategy.Fixes(key) && !isInert(values[key])}
	}}
}

func (in *jobScope) environment() branch {
	env, err := in.variables()
	if err != nil {
		return branch{err: err}
	}
	return branch{exact: true, names: slices.Sorted(maps.Keys(env)), member: func(name string) branch {
		v := env[name]
		if v.secret {
			v.text = secret.Mask
		}
		b := in.leaf(v.text)
		b.foreign, b.err = v.foreign, v.err
		return b
	}}
}

func (in *jobScope) earlierSteps() branch {
	earlier, _ := slices.BinarySearchFunc(in.job.named, in.seen, func(st *Step, place int) int { return st.jobPlace - place })
	names := in.job.names[:earlier]
	return branch{names: names, member: func(name string) branch {
		st := in.job.named[slices.Index(names, name)]
		outcome, conclusion := st.outcome()
		b := tree(map[string]branch{"outcome": in.leaf(outcome), "conclusion": in.leaf(conclusion), "outputs": in.outputsOfStep(st)})
		b.hasOutputs = true
		return b
	}}
}

func (d *decider) jobsOf(f *Frame, ids []string) branch {
	return branch{names: ids, member: func(id string) branch {
		return branch{hasOutputs: true, names: []string{"outputs", "result"}, member: func(name string) branch {
			switch j := f.jobs[id]; {
			case j == nil:
				return branch{}
			case name == "result":
				return d.leaf(d.resultOf(j))
			default:
				return d.outputsOfJob(j)
			}
		}}
	}}
}
