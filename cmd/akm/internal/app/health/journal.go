package health

import (
	"context"
	"fmt"
	"time"

	"akm/cmd/akm/internal/app/notify"
	"akm/cmd/akm/internal/app/retention"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
	"akm/resolver/config"
)

const (
	journalCheck = "journal"
	activeRuns   = "active-runs"
	// maxListed bounds the runs that one check names.
	maxListed      = 20
	retentionCheck = "journal-retention"
	// largeStore is the size, in bytes, past which a store should have a retention.
	largeStore = 1e9
)

// Metrics counts runs. A rate is the share of those that ended in the period
// that failed or blocked, and is 0 if none ended.
type Metrics struct {
	TaskFailRate     float64 `json:"taskFailRate"`
	AgentFailureRate float64 `json:"agentFailureRate"`
	WorkflowFailRate float64 `json:"workflowFailRate"`
	// StuckActiveRuns counts the interrupted runs, of any age.
	StuckActiveRuns int `json:"stuckActiveRuns"`
}

func (r *Report) checkJournal(ctx context.Context, o Options) {
	c := storeSurvey{since: o.Since}
	store := newCheck(journalCheck, Pass, "There is no journal yet. The first run creates it.")
	if journal.Exists(o.Journal) {
		if err := c.take(ctx, o.Journal, o.Dirs); err != nil {
			c.unreadable = diag.Lines(err)
		}
		store.Message = fmt.Sprintf("The journal answers. It holds %d run(s) in %.1f MB.", c.store.Runs, float64(c.store.Bytes)/1e6)
	}
	if len(c.store.DamagedBlocks) > 0 {
		store = newCheck(journalCheck, Warn, "The journal has met damage. Delete these copies of the damaged files once you no longer need them.", c.store.DamagedBlocks...)
	}
	active := newCheck(activeRuns, Pass, "No run is interrupted.")
	if len(c.unreadable) > 0 {
		store = newCheck(journalCheck, Fail, "The journal, or a run in it, cannot be read.", c.unreadable...)
		active = newCheck(activeRuns, Unknown, "Not every run could be checked.")
	}
	if n := len(c.interrupted); n > 0 {
		active = newCheck(activeRuns, Warn, fmt.Sprintf("Interrupted runs: %d. Resume or abandon each.", n), c.interrupted[:min(n, maxListed)]...)
	}
	r.HardChecks, r.Advisories = append(r.HardChecks, store), append(r.Advisories, active, c.checkRetention(o.Dirs))
	r.checkServe(c.serve)
	r.checkWorkers(c)
	if c.undelivered != nil {
		r.Advisories = append(r.Advisories, newCheck("notify", Warn, "Notifications are not getting through. Try `akm notify test`, and see "+notify.LogPath(o.Dirs)+".", c.undelivered...))
	}
	r.Metrics = Metrics{
		TaskFailRate: c.tasks.rate(), AgentFailureRate: c.agents.rate(), WorkflowFailRate: c.workflows.rate(),
		StuckActiveRuns: len(c.interrupted),
	}
}

// storeSurvey is what one pass over the store finds.
type storeSurvey struct {
	since                    time.Time
	store                    journal.Info
	lastPass                 retention.Pass
	tasks, agents, workflows tally
	interrupted, unreadable  []string
	undelivered              []string
	workers                  []engine.Worker
	serve                    *engine.Supervisor
	queued                   map[string]int
}

type tally struct{ ended, failed int }

func (t tally) rate() float64 { return float64(t.failed) / float64(max(t.ended, 1)) }

func (c *storeSurvey) take(ctx context.Context, options journal.Options, dirs config.Dirs) error {
	e, err := engine.Open(ctx, options)
	if err != nil {
		return err
	}
	defer e.Close()
	if c.store, err = e.Journal().Info(ctx); err != nil {
		return err
	}
	c.serve = e.Supervisor(ctx)
	if c.workers, err = e.Workers(ctx); err == nil {
		c.queued, err = e.Queued(ctx)
	}
	if err == nil {
		c.lastPass, err = retention.Last(ctx, e.Journal())
	}
	// A failure to keep a copy of the receivers is no fault of the journal.
	if outbox, _ := notify.Open(e, dirs); outbox != nil && err == nil {
		c.undelivered, err = outbox.Backlog(ctx)
	}
	if err != nil {
		return err
	}
	for run, err := range e.Runs(ctx, "", "") {
		if err == nil {
			c.count(run)
		} else if c.unreadable = append(c.unreadable, diag.Lines(err)...); len(c.unreadable) >= maxListed {
			break
		}
	}
	return nil
}

func (c *storeSurvey) count(run view.Run) {
	// A run that --max-steps paused was stopped on purpose.
	if run.Activity == view.Interrupted && run.StoppedBy != view.ByMaxSteps {
		// Where a resume cannot help, the run's status says what can.
		command := map[bool]string{true: "resume", false: "status"}[run.StoppedBy != view.ByOutputs]
		c.interrupted = append(c.interrupted, fmt.Sprintf("%s: akm workflow %s %s", run.Ref, command, run.ID))
	}
	if run.Status == view.Active || run.UpdatedAt.Before(c.since) {
		return
	}
	t := &c.agents
	switch run.Kind {
	case ir.KindTask:
		t = &c.tasks
	case ir.KindWorkflow:
		t = &c.workflows
	}
	t.ended++
	if run.Status != view.Completed {
		t.failed++
	}
}

func (c *storeSurvey) checkRetention(dirs config.Dirs) Check {
	cfg, err := config.Load(dirs)
	switch {
	case err != nil:
		return newCheck(retentionCheck, Unknown, "Not checked: the config is invalid.")
	case cfg.Journal.Retention == 0 && c.store.Bytes > largeStore:
		return newCheck(retentionCheck, Warn, fmt.Sprintf("The journal holds %.1f GB, and nothing deletes old runs.", float64(c.store.Bytes)/1e9),
			"Set how long to keep them, such as with `akm config set journal.retention 90d`.")
	case cfg.Journal.Retention == 0:
		return newCheck(retentionCheck, Pass, "Every run is kept.")
	case c.lastPass.Error != "":
		return newCheck(retentionCheck, Warn, "The last attempt to apply journal.retention failed. Another follows within an hour, if `akm serve` or a schedule runs.", c.lastPass.Error)
	default:
		return newCheck(retentionCheck, Pass, "Old runs are deleted by `akm serve`, and after scheduled runs.")
	}
}
