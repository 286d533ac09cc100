package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
	"akm/schemas"
)

// Computed is what the expressions of a job and of its step gave when the step started.
type Computed struct {
	Title    string `json:"title,omitempty"`
	JobTitle string `json:"jobTitle,omitempty"`
	// JobTimeoutMs is zero for the default.
	JobTimeoutMs       int64  `json:"jobTimeoutMs,omitempty"`
	JobContinueOnError bool   `json:"jobContinueOnError,omitempty"`
	ContinueOnError    bool   `json:"continueOnError,omitempty"`
	Queue              string `json:"queue,omitempty"`
	// Width and FinishAll stand for those of a matrix's map.
	Width     int  `json:"width,omitempty"`
	FinishAll bool `json:"finishAll,omitempty"`
}

func (st *Step) computed() Computed {
	if st.Start == nil {
		return Computed{}
	}
	return st.Start.Computed
}

// Title returns what the step is called.
func (st *Step) Title() string { return cmp.Or(st.computed().Title, st.Spec.Title, st.Spec.ID) }

// JobTitle returns what the step's job in the plan is called.
func (st *Step) JobTitle() (title string) {
	if st.inJob != nil {
		title = st.inJob.steps[0].computed().JobTitle
	}
	return cmp.Or(title, st.Job.Title, st.Job.ID)
}

// computeStart adds to a step's start all that its job's expressions, and its own, decide.
func (d *decider) computeStart(st *Step, start *StepStarted) (err error) {
	j, in, c := st.inJob, d.atStep(st), &start.Computed
	if j.hasLegs() {
		return d.beforeJob(j).strategy(c)
	}
	of := d.beforeJob(j)
	if c.Title = in.title(ir.Template(st.Spec.Title)); st.jobPlace == 0 && j.whole == nil {
		c.JobTitle = of.title(j.Title)
	}
	var errs [4]error
	c.JobTimeoutMs, errs[0] = of.milliseconds(j.TimeoutMinutes)
	c.JobContinueOnError, errs[1] = of.boolean("continue-on-error", j.ContinueOnError, false)
	c.ContinueOnError, errs[2] = in.boolean("continue-on-error", st.Spec.InJob.ContinueOnError, false)
	if j.RunsOn != nil {
		c.Queue, errs[3] = d.queueOf(j)
	}
	if err := cmp.Or(errs[:]...); err != nil || st.Spec.Unit == nil {
		return err
	}
	overlay, err := in.overlay()
	if data := d.encode(overlay); err == nil && string(data) != "{}" {
		data, err = ir.Canonicalize(data)
		start.Overlay = d.value(data)
	}
	return err
}

// title computes a name. One that cannot be computed stays as it is written.
func (in *jobScope) title(t ir.Template) string {
	if !t.Computed() {
		return ""
	}
	text, _ := in.text(t)
	return oneLine(text)
}

func (in *jobScope) strategy(c *Computed) error {
	strategy := in.job.Strategy
	failFast, err := in.boolean("fail-fast", strategy.FailFast, true)
	if err != nil {
		return err
	}
	width, err := in.number("max-parallel", strategy.MaxParallel, math.MaxInt32)
	c.FinishAll, c.Width = !failFast, int(math.Ceil(width))
	return err
}

// legs returns the list that a matrix's step maps over.
func (in *jobScope) legs() (_ ir.JSON, err error) {
	strategy := in.job.Strategy
	matrix := slices.Clone(strategy.Matrix)
	for i := 0; i < len(matrix) && err == nil; i++ {
		matrix[i].Values, err = github.Fill(matrix[i].Values, in.compute)
	}
	if strategy.From != "" {
		var object ir.JSON
		if object, err = in.compute(strategy.From); err == nil {
			matrix, err = github.Dimensions(object)
		}
	}
	if err != nil {
		return nil, err
	}
	legs, err := github.Legs(matrix)
	return in.encode(legs), err
}

// boolean computes a setting, which has a default if it is absent or gives nothing.
func (in *jobScope) boolean(key string, t ir.Template, absent bool) (bool, error) {
	text, err := in.text(t)
	switch text = strings.TrimSpace(text); {
	case err != nil || text == "":
		return absent, err
	case text != "true" && text != "false":
		return false, fmt.Errorf("%s must be true or false, and %s is %.64q", key, t, text)
	}
	return text == "true", nil
}

// number is boolean for a positive number, whose default is zero.
func (in *jobScope) number(key string, t ir.Template, most float64) (float64, error) {
	text, err := in.text(t)
	if err != nil || strings.TrimSpace(text) == "" {
		return 0, err
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(n > 0 && n <= most) {
		return 0, fmt.Errorf("%s must be more than 0 and at most %.0f, and %s is %.64q", key, most, t, text)
	}
	return n, nil
}

func (in *jobScope) milliseconds(minutes ir.Template) (int64, error) {
	n, err := in.number("timeout-minutes", minutes, math.MaxInt32/60e3)
	return int64(math.Ceil(n * 60_000)), err
}

// queueOf returns the queue that a job's labels name, if any.
func (d *decider) queueOf(j *job) (string, error) {
	if j.RunsOn == nil || j.hasLegs() {
		return j.Queue, nil
	}
	in := d.beforeJob(j)
	in.choosesRunner = true
	labels, err := github.Labels(j.RunsOn, in.compute)
	if err != nil {
		return "", err
	}
	queue, err := github.Queue(labels, d.runner().OS, d.runner().Arch)
	switch {
	case err != nil:
		return "", fmt.Errorf("runs-on is %.200q: %w", labels, err)
	case queue != "" && d.Workspace != nil:
		return "", fmt.Errorf("runs-on names the queue %q, whose workers cannot see the run's workspace", queue)
	}
	return queue, nil
}

// overlay computes what a step adds to its frozen request.
func (in *jobScope) overlay() (o ir.Overlay, err error) {
	spec := in.step.Spec.InJob
	env, err := in.variables()
	if err != nil {
		return o, err
	}
	o.Env, o.Prompt = map[string]string{}, map[ir.Template]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if v := env[name]; v.err != nil {
			return o, fmt.Errorf("env.%s: %w", name, v.err)
		} else if v.computed {
			o.Env[name] = v.text
		}
	}
	o.Path = slices.Clone(in.progressOf(in.job, in.step.jobPlace).path)
	slices.Reverse(o.Path)
	for _, expression := range spec.Prompt {
		if o.Prompt[expression], err = in.text(expression); err != nil {
			return o, err
		}
	}
	if o.TimeoutMs, err = in.milliseconds(spec.TimeoutMinutes); err == nil && spec.Run != nil {
		o.Exec, err = in.process(spec.Run)
	}
	return o, err
}

func (in *jobScope) process(run *ir.Run) (*ir.Exec, error) {
	script, errScript := in.paste(run.Text)
	shell, errShell := in.paste(run.Shell)
	dir, errDir := in.text(run.Directory)
	if err := cmp.Or(errScript, errShell, errDir); err != nil {
		return nil, err
	}
	if github.EndsHereDocument(string(run.Text), script) {
		return nil, &stepError{ReasonUnsafePaste, errors.New("a value that is pasted into the script would end its here-document: pass the value under env")}
	}
	exec, err := github.Run(shell, script)
	exec.Cwd = dir
	return &exec, err
}

// paste is text for a script. It refuses what a shell could read something into,
// unless that is written in the workflow's own files.
func (in *jobScope) paste(t ir.Template) (string, error) {
	return github.Text(t, func(expression string) (ir.JSON, error) {
		value, foreign, err := in.trace(expression)
		if err == nil && foreign {
			err = &stepError{ReasonUnsafePaste, fmt.Errorf(
				`the shell could read code into the value of %s. Give the step env: {VALUE: %q}, and write "$VALUE" in the script`,
				expression, expression)}
		}
		return value, err
	})
}

// bound computes what a step of a job gives a task or a workflow. As on GitHub,
// a number, a boolean or null does for a string.
func (d *decider) bound(st *Step, input ir.Output) (ir.JSON, error) {
	if st.inJob == nil {
		return nil, errors.New("a template is read outside a job")
	}
	value, err := d.atStep(st).compute(input.Template)
	if err == nil {
		value, err = ir.Canonicalize(value)
	}
	if err == nil && expr.IsScalar(value) && schemas.Validate(input.Schema, value) != nil {
		if text := d.encode(expr.Text(value)); schemas.Validate(input.Schema, text) == nil {
			return text, nil
		}
	}
	return value, err
}
