package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
)

// jobScope is the place in a GitHub-shaped workflow from which an expression is read.
type jobScope struct {
	*decider
	frame *Frame
	// job is nil for a workflow's outputs.
	job *job
	// step is nil for a setting of the job. Seen counts the job's steps that come before the expression.
	step *Step
	seen int
	// choosesRunner marks the scope of "runs-on".
	choosesRunner bool
	// env caches what variables returns.
	env variables
	// readsOutputs is false while an expression can reach only the statuses of steps and jobs.
	readsOutputs bool
}

func (d *decider) beforeJob(j *job) *jobScope { return &jobScope{decider: d, frame: j.frame(), job: j} }

func (d *decider) atStep(st *Step) *jobScope {
	return &jobScope{decider: d, frame: st.Frame, job: st.inJob, step: st, seen: st.jobPlace}
}

func (d *decider) afterJob(j *job) *jobScope {
	return &jobScope{decider: d, frame: j.frame(), job: j, seen: len(j.steps)}
}

// evaluate computes one expression. What akm has changed is an error, since all that a job reads is computed with.
func (in *jobScope) evaluate(text string) (ir.JSON, error) {
	e, err := in.parse(ir.Expression(text))
	if err != nil {
		return nil, err
	}
	in.readsOutputs = e.Calls("tojson") || strings.Contains(strings.ToLower(text), "outputs")
	value, err := e.Eval(in, expr.Lenient)
	if _, altered := errors.AsType[*expr.AlteredError](err); altered {
		return nil, &stepError{ReasonAltered, err}
	} else if err == nil && value.Altered != "" {
		return nil, &stepError{ReasonAltered, &expr.AlteredError{Path: e.String(), Why: value.Altered}}
	}
	return value.JSON, err
}

func (in *jobScope) compute(t ir.Template) (ir.JSON, error) { return github.Compute(t, in.evaluate) }

func (in *jobScope) text(t ir.Template) (string, error) { return github.Text(t, in.evaluate) }

// trace is evaluate, and also says whether the value is foreign: see branch.
func (in *jobScope) trace(text string) (value ir.JSON, foreign bool, err error) {
	if value, err = in.evaluate(text); err != nil || github.Inert(expr.Text(value)) {
		return value, false, err
	}
	e, _ := in.parse(ir.Expression(text)) // It has just been evaluated.
	sources, err := e.Sources(in, expr.Lenient)
	for _, source := range sources {
		if isInert(source.JSON) {
			continue
		}
		keys := make([]string, len(source.Path))
		for i, segment := range source.Path {
			if keys[i] = segment.Key; segment.IsIndex {
				keys[i] = fmt.Sprint(segment.Index)
			}
		}
		found, _ := in.find(keys)
		foreign = foreign || found.foreign
	}
	return value, foreign, err
}

func isInert(value ir.JSON) bool { return expr.IsScalar(value) && github.Inert(expr.Text(value)) }

// refuses says why a condition does not hold, and is empty if it does. As on GitHub,
// one with no status function implies success().
func (in *jobScope) refuses(condition ir.Expression) (why string, err error) {
	asks := false
	if condition != "" {
		e, err := in.parse(condition)
		if err != nil {
			return "", err
		}
		asks = e.AsksStatus()
	}
	switch {
	case asks || in.Status("success"):
	case in.Status("cancelled"):
		return "it was cancelled", nil
	case in.step == nil:
		return in.unmetNeed(in.job), nil
	default:
		return "an earlier step failed", nil
	}
	if condition == "" {
		return "", nil
	}
	value, err := in.evaluate(string(condition))
	switch {
	case err != nil:
		return "", fmt.Errorf("the condition cannot be decided: %w", err)
	case expr.Truthy(expr.Value{JSON: value}):
		return "", nil
	case in.step == nil:
		return "the condition of its job is false: " + oneLine(string(condition)), nil
	default:
		return "its condition is false: " + oneLine(string(condition)), nil
	}
}

// Status implements expr.Scope. A job's condition asks about all the jobs that it
// needs, however indirectly, and a step's about the steps before it in its job.
func (in *jobScope) Status(function string) bool {
	if in.job == nil {
		return false
	}
	var failed, unmet bool
	cancelled := in.job.steps[0].inCancelledLeg()
	if in.step == nil && in.seen == 0 {
		needs := in.lineageOf(in.job)
		failed, unmet, cancelled = needs.failed, needs.unmet != nil, cancelled || in.stopsFrame(in.frame)
	} else {
		failed, cancelled = in.progressOf(in.job, in.seen).failed, cancelled && !in.job.always || in.stopped(in.job)
	}
	switch function {
	case "success":
		return !failed && !unmet && !cancelled
	case "failure":
		return failed
	case "cancelled":
		return cancelled
	default:
		return true
	}
}

// A variable is one member of the context env.
type variable struct {
	text string
	// computed is false if the step's frozen request has the value, or reads it from a secret.
	computed, secret, foreign bool
	err                       error
}

type variables map[string]variable

// variables returns the context env: those of the workflow, the job, $GITHUB_ENV and the step, each over the last.
func (in *jobScope) variables() (_ variables, err error) {
	if in.env != nil {
		return in.env, nil
	}
	memo := in.memoOf(in.job)
	if memo.env == nil {
		env := variables{}
		for _, level := range in.job.Env {
			if err := in.beforeJob(in.job).define(level, env); err != nil {
				return nil, err
			}
		}
		memo.env = env
	}
	env := maps.Clone(memo.env)
	for name, text := range in.progressOf(in.job, in.seen).env {
		env[name] = variable{text: text, computed: true, foreign: !github.Inert(text)}
	}
	if in.step != nil {
		// A step's variables see those around it, and not each other.
		around := *in
		around.env, env = env, maps.Clone(env)
		if err := around.define(in.step.Spec.InJob.Env, env); err != nil {
			return nil, err
		}
	}
	in.env = env
	return env, nil
}

// define adds one level to env. A variable that cannot be computed keeps its error for whoever needs it.
func (in *jobScope) define(level ir.Variables, env variables) error {
	for name, t := range level.Values {
		v := variable{computed: t.Computed()}
		v.text, v.err = github.Text(t, func(expression string) (ir.JSON, error) {
			value, foreign, err := in.trace(expression)
			v.foreign = v.foreign || foreign
			return value, err
		})
		env[name] = v
	}
	for _, name := range level.Secrets {
		env[name] = variable{secret: true}
	}
	if level.From == "" {
		return nil
	}
	object, err := in.compute(level.From)
	if err != nil {
		return fmt.Errorf("env: %w", err)
	}
	values := objectOf(object)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !expr.IsScalar(values[name]) || name == "" || strings.Contains(name, "=") {
			return fmt.Errorf("env: %s gives %.64q, which is no variable with a text for its value", level.From, name)
		}
		env[name] = variable{text: expr.Text(values[name]), computed: true, foreign: !isInert(values[name])}
	}
	if values == nil {
		return fmt.Errorf("env: %s is not an object: parse text with fromJSON()", level.From)
	}
	return nil
}
