package machine

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"akm/ir"
)

// graceMs is the time that a handler has once that of its job has run out, as on GitHub.
const graceMs = 5 * 60_000

// JobContext returns what an attempt of the step is told of its job, or nil if it is in none.
func (s *State) JobContext(a *Attempt) *ir.JobContext {
	st := a.Unit.Step
	var c *ir.JobContext
	for at := range st.outward() {
		j := at.inJob
		if j == nil || j.hasLegs() || j.Calls {
			continue
		}
		left := at.leftMs()
		if left <= 0 && (at.handler || st.handling()) {
			left = graceMs
		}
		if c == nil || left < c.LeftMs {
			limit := time.Duration(at.jobTimeoutMs()) * time.Millisecond
			c = &ir.JobContext{LeftMs: max(left, 1), Overdue: fmt.Sprintf("job %s timed out after %s, which is its timeout-minutes", j.ID, limit)}
		}
	}
	if j := st.inJob; j != nil && c != nil {
		c.Job, c.Workflow, c.Event, c.Temp = j.ID, s.Plan.Title, s.eventName(), j.tempName()
		if s.Queue(a) != "" {
			c.Temp = path.Join(s.ID, c.Temp)
		} else {
			c.Temp, c.Workspace = s.tempOf(j), s.workspaceOf(j)
		}
	}
	return c
}

func (st *Step) jobTimeoutMs() int64 {
	return cmp.Or(st.computed().JobTimeoutMs, ir.DefaultJobMinutes*60_000)
}

// leftMs is the time that the step's job has left. Only the time in which its attempts
// run counts, so a job does not time out while the run is stopped or waits.
func (st *Step) leftMs() int64 { return st.jobTimeoutMs() - st.inJob.usedMs }

// chargeJobs counts an attempt's time against the jobs around it.
func (a *Attempt) chargeJobs() {
	for at := range a.Unit.Step.outward() {
		if j := at.inJob; j != nil {
			j.usedMs += max(a.Ended.EndedAt-max(a.Ended.StartedAt, j.usedUntil), 0)
			j.usedUntil = max(j.usedUntil, a.Ended.EndedAt)
		}
	}
}

func (s *State) runner() *ir.Runner { return cmp.Or(s.Plan.Runner, &ir.Runner{}) }

// Scheduled reports whether a schedule started the run, or the one that it is a fork of.
func (s *State) Scheduled() bool {
	return s.Origin.Trigger == "schedule" || s.Parent != nil && s.Parent.Scheduled
}

func (s *State) eventName() string {
	if s.Scheduled() {
		return "schedule"
	}
	return "workflow_dispatch"
}

// tempName is the same for a job in a run and in its forks, and differs for each leg and call.
func (j *job) tempName() string {
	around := strings.TrimSuffix(j.steps[0].Key(), j.steps[0].Spec.ID)
	return j.ID + "-" + ir.Hash([]byte(around + j.ID))[:8]
}

func (s *State) tempOf(j *job) string { return filepath.Join(s.LastDriver.Temp, j.tempName()) }

// workspaceOf returns the directory in which a job's steps run. It is empty for an
// isolated checkout, whose place only a worker knows.
func (s *State) workspaceOf(j *job) string {
	runner := s.runner()
	if j.frame().checkout != s.Root() {
		return ""
	} else if w := s.Workspace; w != nil {
		if inside, err := filepath.Rel(w.Repo, runner.RealDir); err == nil && filepath.IsLocal(inside) {
			return filepath.Join(w.Path, inside)
		}
	}
	return runner.Dir
}
