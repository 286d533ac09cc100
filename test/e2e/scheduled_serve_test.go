//go:build linux

package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/journal"
	"akm/scheduler"
	"akm/test/e2e"
)

// everyMinute is due as soon as serve learns of it. It may be due again before
// a test ends, so tests look at its first firing only.
const everyMinute = "* * * * *"

func (b bench) startScheduler() *e2e.Running {
	serve := b.Start("serve")
	b.waitForStderr(serve, "schedules loaded")
	return serve
}

func (b bench) waitForFirstFiring(id string) firedRow {
	var rows []firedRow
	b.WaitFor(id+" to complete", func() bool {
		rows = b.firings(id)
		return len(rows) > 0 && rows[0].Status == "completed"
	})
	return rows[0]
}

type stoppedClock struct {
	now   time.Time
	asked func()
}

func (c stoppedClock) Now() time.Time { return c.now }

func (c stoppedClock) After(time.Duration) <-chan time.Time {
	c.asked()
	return nil
}

// servedUntil leaves the journal as would a serve that was last awake at a past time.
func (b bench) servedUntil(past time.Time, cron string, ids ...string) {
	j, err := journal.Open(b.t.Context(), journal.Options{Dir: b.Path(e2e.DataDir + "/journal"), Executable: e2e.Binary(b.t)})
	if err != nil {
		b.t.Fatal(err)
	}
	var bindings []scheduler.Binding
	var refs []string
	for _, id := range ids {
		refs = append(refs, "stash//tasks/"+id)
		bindings = append(bindings, scheduler.Binding{Ref: "stash//tasks/" + id, Crons: []string{cron}})
	}
	ctx, stop := context.WithCancel(b.t.Context())
	defer stop()
	scheduler.New(scheduler.Options{Journal: j, Clock: stoppedClock{past, stop}}).Run(ctx, scheduler.Feed{
		Bindings: func() ([]scheduler.Binding, bool) { return bindings, true },
		Trouble:  func(err error) { b.t.Error(err) },
	})
	if err := j.StopHost(b.t.Context()); err != nil {
		b.t.Fatal(err)
	}
	b.OK("config", "set", "scheduler.enabled", encode(b.t, refs))
}

func TestServePicksUpANewTaskAndAnEditedOne(t *testing.T) {
	b := newBench(t)
	b.schedule("edited", dailyAt(hoursAgo(3)), "run: exit 1")
	b.schedule("dormant", everyMinute, "run: exit 1")
	b.OK("task", "enable", "edited")
	serve := b.startScheduler()

	b.OK("task", "add", "added", "--schedule", "CRON_TZ=Asia/Tokyo "+everyMinute, "--command", "echo new")
	b.schedule("edited", everyMinute, "run: echo changed")
	for id, output := range map[string]string{"added": "new\n", "edited": "changed\n"} {
		run := b.waitForFirstFiring(id).Detail.RunID
		b.WaitFor("its log", func() bool { return b.Read("~/.cache/akm/tasks/logs/"+id+"/"+run+".log") == output })
	}
	stopScheduler(serve)
	b.wantFirings("dormant", "")
}

func TestServeRunsAYAMLWorkflowInItsBundle(t *testing.T) {
	b := newBench(t)
	b.Write("~/akm/workflows/tick.yml", "on: {schedule: [{cron: '* * * * *'}]}\njobs: {a: {runs-on: self-hosted, steps: [{if: github.event_name == 'schedule', run: echo >> ticked}]}}\n")
	serve := b.startScheduler()
	b.waitForStderr(serve, "akm task enable")
	b.OK("task", "enable", "tick")
	b.waitForFirstFiring("tick")
	stopScheduler(serve)
	if !b.Exists("~/akm/ticked") {
		t.Error("it ran elsewhere")
	}
	// A fork has the event of its parent, and so has a case that is recorded from it.
	id := b.OK("workflow", "list", "--all-scopes").Get("runs.0.id")
	id = b.OK("workflow", "fork", id, "--from", "a-1").Get("run.id")
	b.wantText(record(b.Sandbox, id), "event: schedule", "ran: [a-1]")
}

func TestServeCatchesUpOnceAndCountsWhatItMissed(t *testing.T) {
	b := newBench(t)
	cron := dailyAt(hoursAgo(3))
	b.schedule("once", cron, b.worksAs("once"))
	b.schedule("never", cron, b.worksAs("never"))
	b.OK("config", "set", "scheduler.policies.never.catchUp", "none")
	b.servedUntil(hoursAgo(3*24), cron, "never", "once")

	racers := []*e2e.Running{b.Start("serve"), b.Start("serve")}
	b.WaitFor("the catch-up", func() bool {
		rows := b.firings("once")
		return len(rows) == 2 && rows[1].Status == "completed"
	})
	for _, serve := range racers {
		b.waitForStderr(serve, "schedules loaded")
		stopScheduler(serve)
	}
	b.wantLedger("start once, end once")
	b.OK("task", "history", "once").Want("rows.#", "2").Want("rows.0.trigger", "catch-up").Want("rows.0.dueAt", hoursAgo(3).Format(time.RFC3339)).
		Want("rows.1.status", "missed").Want("rows.1.missed", "2").Want("rows.1.firstDueAt", hoursAgo(2*24+3).Format(time.RFC3339))
	b.OK("task", "history", "never").Want("rows.#", "1").Want("rows.0.status", "missed").Want("rows.0.missed", "3")
}

func TestServeSkipsATimeWhileARunByHandIsLive(t *testing.T) {
	b := newBench(t)
	cron := dailyAt(hoursAgo(3))
	b.schedule("a", cron, b.worksAs("a"))
	b.servedUntil(hoursAgo(4), cron, "a")
	b.Write("hold-a", "")
	byHand := b.Start("task", "run", "a")
	b.WaitForFile("holding-a")
	serve := b.Start("serve")
	b.waitForStderr(serve, "firing skipped")
	stopScheduler(serve)
	b.release("a")
	byHand.Wait().WantExit(0)
	b.wantFirings("a", "completed, skipped overlap")
}

func TestServeRecordsTheFiringsOfTasksThatNoLongerResolve(t *testing.T) {
	b := newBench(t)
	cron := dailyAt(hoursAgo(3))
	b.schedule("broken", cron, "run: [")
	b.schedule("dangling", cron, "uses: commands/gone")
	b.schedule("sound", cron, `run: "true"`)
	b.servedUntil(hoursAgo(4), cron, "broken", "dangling", "deleted", "sound")
	serve := b.Start("serve")
	b.waitForFirstFiring("sound")
	stopScheduler(serve)
	for id, code := range map[string]diag.Code{"dangling": diag.AssetNotFound, "deleted": diag.AssetNotFound, "broken": diag.TaskSourceInvalid} {
		b.OK("task", "history", id).Want("rows.#", "1").Want("rows.0.status", "failed").Want("rows.0.code", string(code))
	}
}

func TestARestartedServeResumesItsOwnFiring(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(bench, *e2e.Running)
		ledger string
	}{
		"after SIGTERM the step goes on":   {func(_ bench, serve *e2e.Running) { stopScheduler(serve) }, once},
		"after SIGKILL the step goes on":   {func(b bench, serve *e2e.Running) { b.Kill(serve.PID()) }, once},
		"after a crash the step is redone": {func(b bench, serve *e2e.Running) { b.crash(serve); b.remove("holding-b") }, strings.Replace(once, "start b", "start b, start b", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			cron := dailyAt(hoursAgo(3))
			b.scheduleThreeSteps("nightly", cron)
			b.servedUntil(hoursAgo(4), cron, "nightly")
			serve := b.Start("serve")
			b.WaitForFile("holding-b")
			c.end(b, serve)

			b.remove("~/akm/workflows")
			serve = b.Start("serve")
			b.waitForStderr(serve, "run resumed")
			b.WaitForFile("holding-b")
			b.release("b")
			b.waitForFirstFiring("nightly")
			stopScheduler(serve)
			b.wantLedger(c.ledger)
			b.wantFirings("nightly", "completed")
		})
	}
}

func TestServeDrivesDetachedRunsAndLeavesOthersAlone(t *testing.T) {
	b := newBench(t)
	b.workflow("", "attended, "+working)
	driver, attended := b.startHolding("attended")
	b.crash(driver)
	detach := func(step string) e2e.Result {
		b.workflow("", step+", "+working)
		return b.OK("workflow", "run", "flow.md", "--detach").Want("detached", "true")
	}
	b.OK("workflow", "cancel", detach("canceled").Get("run.id"))
	early := detach("early")
	wantRowText(t, early.Get("warnings"), "no `akm serve` is running")

	serve := b.Start("serve")
	b.waitForStderr(serve, fmt.Sprintf(`"run stopped","run":%q`, early.Get("run.id")))
	b.waitForStderr(serve, fmt.Sprintf(`"run stopped","run":%q`, detach("late").Get("run.id")))
	stopScheduler(serve)
	b.wantLedger("start attended, start early, end early, start late, end late")
	b.OK("workflow", "status", attended).Want("run.activity", "interrupted")
	b.OK("workflow", "cancel", attended)

	b.Run("workflow", "run", "flow.md", "--queue", "gpu").WantError(diag.InvalidFlagValue)
	b.Run("workflow", "run", attended, "--detach").WantError(diag.InvalidFlagValue)
}

// Only Linux can execute a program whose file is gone.
func TestServeStartsRunsAfterAnUpgradeRemovedItsDirectory(t *testing.T) {
	b := newBench(t)
	serve, program := b.serveACopy()
	b.remove(filepath.Dir(program))
	// Nobody else is there to start the next host.
	b.Kill(b.PIDs(e2e.Host)...)
	b.WaitFor("serve to start a host", func() bool { return len(b.PIDs(e2e.Host)) > 0 })

	b.schedule("tick", everyMinute, "run: echo fired")
	b.OK("task", "enable", "tick")
	b.waitForFirstFiring("tick")
	b.workflow("", "a, "+working)
	b.OK("workflow", "watch", b.OK("workflow", "run", "flow.md", "--detach").Get("run.id")).Want("run.status", "completed")
	b.wantIn(b.Run("health").Want("hardChecks.name=serve.status", "pass").Get("hardChecks.name=serve.message"), "old version")
	b.wantHealthz(serve, http.StatusOK)
	stopScheduler(serve)
}
