package workflow

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/ir"
	"akm/ir/github"
)

var jobKeys = yamldoc.Keys{
	Known: strings.Fields("name if needs strategy runs-on steps env defaults outputs timeout-minutes continue-on-error uses with secrets"),
	Refused: map[string]string{
		"permissions": noPermissions, "concurrency": noOverlap, "services": noContainers, "container": noContainers,
		"environment": `To wait for a person, call a Markdown workflow that has an "approval" step.`,
	},
}

// A jobScope is what the expressions of one job can name.
type jobScope struct {
	*ir.JobSettings
	// names are the ids that its steps have in the file, in order.
	names []string
}

func (r *reader) job(n *yamldoc.Node, needs []edge, outer scope) *Job {
	job := &Job{ID: jobID.read(n.Key)}
	for _, e := range needs {
		job.Needs = append(job.Needs, e.Text)
	}
	slices.Sort(job.Needs)
	job.Needs = slices.Compact(job.Needs)
	j := &jobScope{JobSettings: &ir.JobSettings{ID: job.ID, Needs: job.Needs, Calls: n.Get("uses") != nil}}
	if r.jobs[job.ID] = j; !n.Only(jobKeys) {
		return job
	}
	j.If = r.githubCondition(n.Get("if"), site{job: j, contexts: beforeLegs})
	fanOut, legs := r.strategy(n.Get("strategy"), j)
	at := site{job: j, contexts: inJob}
	if title := r.template(n.Get("name"), at); title.Computed() {
		j.Title = title
	} else {
		job.Title = string(title)
	}
	if tolerate := n.Get("continue-on-error"); computed(tolerate) {
		j.ContinueOnError = r.template(tolerate, at)
	} else if tolerate.Bool() {
		j.ContinueOnError = "true"
	}

	var whole *Step
	if fanOut != nil {
		whole = &Step{ID: job.ID, Title: job.Title, Position: position(n.Key), Map: fanOut, Block: &Block{}, InJob: &ir.JobStep{}}
		r.register(whole)
	}
	if j.Calls {
		job.Steps = r.callingJob(n, j, whole)
	} else {
		job.Steps = r.jobSteps(n, j, whole, legs, outer)
	}
	if r.chain(job.Steps); whole != nil {
		whole.Block.Steps, job.Steps = job.Steps, []*Step{whole}
	}
	if len(job.Steps) > 0 {
		job.Steps[0].InJob.Job = j.JobSettings
	}
	return job
}

// jobSteps reads a job that has steps. Parent is the map over its legs, if it has a matrix.
func (r *reader) jobSteps(n *yamldoc.Node, j *jobScope, parent *Step, legs []ir.JSON, scope scope) (steps []*Step) {
	yamlfield.Exclude(n, "run-field-conflict", `a job without "uses"`, "with", "secrets")
	at := site{job: j, contexts: inJob}
	r.runsOn(n.Require("runs-on", `Add "runs-on: self-hosted".`), j, legs)
	if limit := n.Get("timeout-minutes"); computed(limit) {
		j.TimeoutMinutes = r.template(limit, at)
	} else if minutes(limit) > 0 {
		j.TimeoutMinutes = ir.Template(limit.JSON())
	}
	r.setEnv(&scope, n.Get("env"), at)
	j.Env = scope.variables
	r.setDefaults(&scope, n.Get("defaults"), site{job: j, contexts: inDefaults, secrets: scope.secrets})
	for i, item := range n.Require("steps", `List the job's steps, as in "- run: make test".`).Items(1, MaxSteps) {
		if s := r.jobStep(item, fmt.Sprintf("%s-%d", j.ID, i+1), j, parent, scope); s != nil && r.register(s) {
			steps = append(steps, s)
		}
	}
	for _, output := range n.Get("outputs").Members(maxOutputs) {
		if j.Outputs == nil {
			j.Outputs = map[string]ir.Template{}
		}
		j.Outputs[outputName.read(output.Key)] = r.template(output, j.site(scope))
	}
	return steps
}

// site is that of the job's next step.
func (j *jobScope) site(s scope) site {
	return site{job: j, contexts: inStep, steps: len(j.names), secrets: s.secrets}
}

// callingJob reads a job that calls a workflow, as its only step.
func (r *reader) callingJob(n *yamldoc.Node, j *jobScope, parent *Step) []*Step {
	yamlfield.Exclude(n, callCode, `a job with "uses"`, "runs-on", "steps", "env", "defaults", "outputs", "timeout-minutes")
	s := &Step{ID: j.ID, Position: position(n.Key), Unit: &Unit{}, InJob: &ir.JobStep{}, parent: parent, site: site{job: j, contexts: inJob}}
	if s.Title, _ = n.Get("name").Scalar(); parent != nil {
		s.ID = r.planID(j.ID, j.ID+"-1")
	}
	uses := n.Get("uses")
	switch target := uses.Text(); {
	case target == "", folderOf(target) == "workflows":
	case !strings.HasPrefix(target, "./") || strings.Contains(target, "@"):
		uses.Fault(childWorkflowCode, fmt.Sprintf("%.200q is not a workflow of this bundle", target), "Copy it here, and write its path, as in ./.github/workflows/build.yml.")
	case !slices.Contains([]string{".yml", ".yaml", ".md"}, strings.ToLower(path.Ext(target))) || slices.Contains(strings.Split(target, "/"), ".."):
		uses.Fault(childWorkflowCode, fmt.Sprintf("%.200q is not the path of a workflow's file in this bundle", target), `Write it with its ending, and with no "..".`)
	}
	s.Unit.Workflow = r.use(s, uses, n.Get("with"))
	s.Unit.Workflow.Secrets = passedSecrets(n.Get("secrets"))
	r.register(s)
	return []*Step{s}
}

func passedSecrets(n *yamldoc.Node) *PassedSecrets {
	if n.Is(yamldoc.String) {
		return &PassedSecrets{Inherit: n.Word("inherit") != ""}
	}
	passed := &PassedSecrets{Named: map[string]Word{}}
	for _, member := range n.Members(maxVariables) {
		if secret, ok := wholeSecret(member); ok {
			passed.Named[secretName.read(member.Key)] = secret
		} else {
			member.Must("one of the caller's secrets", "Write ${{ secrets.NAME }}.")
		}
	}
	return passed
}

// runsOn reads a job's labels. Legs are those of its matrix, if the file spells them out.
func (r *reader) runsOn(n *yamldoc.Node, j *jobScope, legs []ir.JSON) {
	if n == nil {
		return
	}
	items, faults := []*yamldoc.Node{n}, len(r.source.Faults)
	if n.Is(yamldoc.List) {
		items = n.Items(0, 16)
	}
	var labels []ir.Template
	for _, item := range items {
		labels = append(labels, r.template(item, site{job: j, contexts: inJob}))
	}
	if len(r.source.Faults) > faults || slices.ContainsFunc(items, func(item *yamldoc.Node) bool { return item.Is(yamldoc.Invalid) }) {
		return
	}
	if !slices.ContainsFunc(labels, ir.Template.Computed) {
		legs = []ir.JSON{nil}
	} else {
		j.RunsOn = labels
	}
	os, arch := github.Platform()
	for _, leg := range legs {
		words, err := github.Labels(labels, func(t ir.Template) (ir.JSON, error) { return ofLeg(t, leg) })
		if err != nil {
			return // Only the run can tell.
		}
		queue, err := github.Queue(words, os, arch)
		switch {
		case errors.Is(err, github.ErrHosted):
			n.Fault("unsupported-runner", err.Error(), `Write "runs-on: self-hosted" to run on this machine.`)
			return
		case err != nil:
			n.Fault("unsupported-runner", err.Error(), "Write [self-hosted] for this machine, or [self-hosted, <queue>] to name a worker queue.")
			return
		case j.RunsOn == nil && github.IsPlatform(queue):
			r.w.warn(position(n), "this machine is %s on %s, so job %q waits for a worker on the queue %q", os, arch, j.ID, queue)
		}
		if j.RunsOn == nil {
			j.Queue = queue
		}
	}
}
