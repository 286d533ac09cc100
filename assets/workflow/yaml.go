package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
)

const (
	noPermissions = "Remove it: steps run with your own rights."
	noOverlap     = `Remove it. For scheduled runs, "scheduler.overlap" in config.json decides.`
	noContainers  = `Call "docker" in a "run" step.`
)

var rootKeys = yamldoc.Keys{
	Known: strings.Fields("name on jobs env defaults workspace version"),
	Refused: map[string]string{
		"permissions": noPermissions, "concurrency": noOverlap, "run-name": `Use "name".`,
		"steps": `Put the steps in a job, under "jobs".`,
	},
}

func (r *reader) yaml() {
	r.w.Format, r.source.Anchors, r.jobs = YAML, true, map[string]*jobScope{}
	root := r.source.Parse(len(r.source.Text))
	refuseExpressionsWith(root, mayBeComputed(root), "Write a literal value.")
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
	var scope scope
	r.setEnv(&scope, root.Get("env"), site{contexts: inWorkflow})
	r.setDefaults(&scope, root.Get("defaults"), site{})

	jobs := root.Require("jobs", `Add a job with "runs-on: self-hosted" and "steps".`)
	if jobs.Is(yamldoc.Map) && len(jobs.Children) == 0 {
		jobs.Must("non-empty", `Add a job with "runs-on: self-hosted" and "steps".`)
	}
	r.owners = ownersOfIDs(jobs)
	var needs [][]edge
	for _, n := range jobs.Members(MaxSteps) {
		var edges []edge
		for _, need := range oneOrMore(n.Get("needs"), MaxSteps) {
			if id := need.Text(); id != "" {
				edges = append(edges, edge{Word{id, position(need)}, "needs"})
			}
		}
		r.w.Jobs, needs = append(r.w.Jobs, r.job(n, edges, scope)), append(needs, edges)
		if len(r.listed) > MaxSteps {
			n.Fault("limit-exceeded", "the workflow has more than 10000 steps", "Split it, or use a matrix for jobs that are alike.")
			return
		}
	}
	for _, a := range r.accesses {
		r.checkAccess(a)
	}
	r.linkJobs(needs)
}

// ownersOfIDs returns, for each id that a step of the file has, the job of that step.
// It is empty for an id that several jobs have, or that a job has which is a step itself.
func ownersOfIDs(jobs *yamldoc.Node) map[string]string {
	owners := map[string]string{}
	if !jobs.Is(yamldoc.Map) {
		return owners
	}
	for _, job := range jobs.Children {
		if job.Get("uses") != nil || job.Get("strategy").Get("matrix") != nil {
			owners[job.Key.Value] = ""
		}
		ids := []string{job.Key.Value + "-1"}
		for i, step := range childrenOf(job.Get("steps")) {
			if ids = append(ids[:i], fmt.Sprintf("%s-%d", job.Key.Value, i+1)); step.Get("id") != nil {
				ids[i] = step.Get("id").Value
			}
		}
		for _, id := range ids {
			if owner, taken := owners[id]; !taken {
				owners[id] = job.Key.Value
			} else if owner != job.Key.Value {
				owners[id] = ""
			}
		}
	}
	return owners
}

// planID returns the id that a job's step has in the plan, where no two are alike.
func (r *reader) planID(job, id string) string {
	if id == "" || r.owners[id] == job {
		return id
	}
	return job + "." + id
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
			job.Steps[0].after = append(job.Steps[0].after, edge{Word{needed.Steps[len(needed.Steps)-1].ID, e.Position}, e.verb})
		}
		r.w.Jobs = append(r.w.Jobs, job)
	}
}
