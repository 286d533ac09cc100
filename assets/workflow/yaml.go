package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
)

const (
	noConditions  = `Test the condition in the script, or use "if" in a Markdown workflow.`
	noPermissions = "Remove it: steps run with your own rights."
	noOverlap     = `Remove it. For scheduled runs, "scheduler.overlap" in config.json decides.`
	noContainers  = `Call "docker" in a "run" step.`
)

var (
	rootKeys = yamldoc.Keys{
		Known: strings.Fields("name on jobs env defaults workspace version"),
		Refused: map[string]string{
			"permissions": noPermissions, "concurrency": noOverlap, "run-name": `Use "name".`,
			"steps": `Put the steps in a job, under "jobs".`,
		},
	}
	jobKeys = yamldoc.Keys{
		Known: strings.Fields("name runs-on needs steps env defaults timeout-minutes continue-on-error uses"),
		Refused: map[string]string{
			"if": noConditions, "permissions": noPermissions, "concurrency": noOverlap,
			"services": noContainers, "container": noContainers,
			"strategy":    `Write a job for each case, or use a "map" step in a Markdown workflow.`,
			"outputs":     `Pass values in files, or use "inputs" in a Markdown workflow.`,
			"environment": `To wait for a person, use an "approval" step in a Markdown workflow.`,
		},
	}
)

func (r *reader) yaml() {
	r.w.Format = YAML
	root := r.source.Parse(len(r.source.Text))
	refuseExpressions(root, expressionsOfJobs(root.Get("jobs")))
	if root.Get("jobs") == nil && (root.Get("uses") != nil || root.Get("run") != nil) {
		root.Fault("not-a-workflow", `this file has no "jobs", and looks like a task`, `Run it with "akm task run".`)
		return
	}
	if !root.Only(rootKeys) {
		return
	}
	if version := root.Get("version"); version != nil && (!version.Is(yamldoc.Number) || version.Value != "3") {
		version.Must("the number 3 in a workflow", "Remove it.")
	}
	r.w.Title, _ = root.Get("name").Scalar()
	r.triggers(root.Require("on", `Add "on: workflow_dispatch" for a workflow that is started by hand.`))
	r.w.Workspace = workspace(root.Get("workspace"))
	scope := r.scope(root, scope{})

	jobs := root.Require("jobs", `Add a job with "runs-on: self-hosted" and "steps".`)
	if jobs.Is(yamldoc.Map) && len(jobs.Children) == 0 {
		jobs.Must("non-empty", `Add a job with "runs-on: self-hosted" and "steps".`)
	}
	var needs [][]edge
	for _, n := range jobs.Members(MaxSteps) {
		r.w.Jobs = append(r.w.Jobs, r.job(n, scope))
		if len(r.listed) > MaxSteps {
			n.Fault("limit-exceeded", "the workflow has more than 10000 steps", "Split it, or use a map step in a Markdown workflow.")
			return
		}
		var edges []edge
		for _, need := range oneOrMore(n.Get("needs"), MaxSteps) {
			if id := need.Text(); id != "" {
				edges = append(edges, edge{Word{id, position(need)}, "needs"})
			}
		}
		needs = append(needs, edges)
	}
	r.linkJobs(needs)
}

// expressionsOfJobs returns the values that may be expressions: those that steps bind.
func expressionsOfJobs(jobs *yamldoc.Node) map[*yamldoc.Node]bool {
	found := map[*yamldoc.Node]bool{}
	for _, job := range childrenOf(jobs) {
		for _, step := range childrenOf(job.Get("steps")) {
			if takesBindings(step.Get("uses")) {
				maps.Copy(found, boundExpressions(step.Get("with")))
			}
		}
	}
	return found
}

func (r *reader) job(n *yamldoc.Node, outer scope) *Job {
	job := &Job{ID: jobID.read(n.Key)}
	if child := n.Get("uses"); child != nil {
		child.Fault(childWorkflowCode, "a job cannot be a reusable workflow", `Give the job "runs-on" and "steps", and write "uses: workflows/<name>" in a step.`)
		return job
	}
	if !n.Only(jobKeys) {
		return job
	}
	job.Title, _ = n.Get("name").Scalar()
	scope := r.scope(n, outer)
	scope.queue = runner(n.Require("runs-on", `Add "runs-on: self-hosted".`))
	steps := n.Require("steps", `List the job's steps, as in "- run: make test".`).Items(1, MaxSteps)
	if len(steps) > 1 && scope.continueOnError {
		n.Get("continue-on-error").Key.Fault("unknown-key", `"continue-on-error" is not supported on a job of several steps`,
			"Set it on each step that may fail, or join the steps into one script.")
	}
	if len(steps) > 1 && n.Get("timeout-minutes") != nil {
		r.w.warn(position(n.Get("timeout-minutes")), "the timeout of job %q limits each of its steps, not their sum", job.ID)
	}
	for i, item := range steps {
		s := r.jobStep(item, fmt.Sprintf("%s-%d", job.ID, i+1), scope)
		if s != nil && r.register(s) {
			job.Steps = append(job.Steps, s)
		}
	}
	r.chain(job.Steps)
	return job
}

// runner returns the worker queue that runs-on names, if any.
func runner(n *yamldoc.Node) (queue string) {
	if n == nil {
		return ""
	}
	labels := []*yamldoc.Node{n}
	if n.Is(yamldoc.List) {
		labels = n.Children
	}
	if slices.ContainsFunc(labels, func(label *yamldoc.Node) bool { return label.Is(yamldoc.Invalid) }) {
		return ""
	}
	own := slices.IndexFunc(labels, func(label *yamldoc.Node) bool { return label.Value == "self-hosted" })
	switch {
	case own < 0:
		n.Fault("unsupported-runner", "hosted runners are not supported", `Write "runs-on: self-hosted" to run on this machine.`)
	case len(labels) > 2:
		n.Fault("unsupported-runner", `"runs-on" has more than two labels`, "Write [self-hosted], or [self-hosted, <queue>] to name a worker queue.")
	case len(labels) == 2:
		return queueName.read(labels[1-own])
	}
	return ""
}

// linkJobs orders the jobs, and makes each one's first step wait for the last
// steps of those that it needs.
func (r *reader) linkJobs(needs [][]edge) {
	jobs, index := r.w.Jobs, map[string]int{}
	names := make([]string, len(jobs))
	for i, job := range jobs {
		names[i], index[job.ID] = job.ID, i
	}
	known := slices.Sorted(maps.Keys(index))
	for i := range jobs {
		needs[i] = slices.DeleteFunc(needs[i], func(e edge) bool {
			_, ok := index[e.Text]
			if !ok {
				r.unknown("job", e.Word, known, "Use the id of one of this workflow's jobs.")
			}
			return !ok
		})
	}
	order := r.sort(names, index, needs)
	if len(r.source.Faults) > 0 {
		return
	}
	r.w.Jobs = make([]*Job, 0, len(jobs))
	for _, i := range order {
		job := jobs[i]
		for _, e := range needs[i] {
			needed := jobs[index[e.Text]]
			job.Needs = append(job.Needs, needed.ID)
			job.Steps[0].after = append(job.Steps[0].after, edge{Word{needed.Steps[len(needed.Steps)-1].ID, e.Position}, e.verb})
		}
		slices.Sort(job.Needs)
		job.Needs = slices.Compact(job.Needs)
		r.w.Jobs = append(r.w.Jobs, job)
	}
}
