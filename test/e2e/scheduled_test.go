//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// These tests run on the real clock. To get a later due time without waiting for
// one, they move a daily schedule to a later hour that has passed too.
var begun = time.Now().UTC().Truncate(time.Minute)

func hoursAgo(n int) time.Time { return begun.Add(time.Duration(-n) * time.Hour) }

func dailyAt(t time.Time) string { return fmt.Sprintf("%d %d * * *", t.Minute(), t.Hour()) }

// schedule writes a task of the working bundle.
func (b bench) schedule(id, cron, body string) {
	b.Write("~/akm/tasks/"+id+".yml", fmt.Sprintf("version: 4\nschedule: %q\n%s\n", cron, body))
}

// worksAs is a task's body that keeps the ledger under a name.
func (b bench) worksAs(name string) string {
	return fmt.Sprintf("run: cd %s && AKM_STEP_ID=%s work", b.Dir, name)
}

// scheduleThreeSteps writes a task whose workflow works as a, b and c, and holds b.
func (b bench) scheduleThreeSteps(id, cron string) {
	step := fmt.Sprintf("unit: {exec: {command: [sh, -c, 'cd %s && exec work']}}", b.Dir)
	b.Write("~/akm/workflows/flow.md", markdown("", "a, "+step, "b, "+step, "c, "+step))
	b.schedule(id, cron, "uses: workflows/flow")
	b.Write("hold-b", "")
}

func (b bench) startFiring(id string) *e2e.Running {
	return b.Start("task", "run", id, "--bundle", "stash", "--scheduled")
}

type firedRow struct {
	Status, Trigger string
	Detail          struct{ Reason, RunID string }
}

// firings returns a task's history, the oldest first.
func (b bench) firings(id string) []firedRow {
	var history struct{ Rows []firedRow }
	b.OK("task", "history", id).Decode(&history)
	slices.Reverse(history.Rows)
	return history.Rows
}

func (b bench) wantFirings(id, want string) {
	b.t.Helper()
	var got []string
	for _, row := range b.firings(id) {
		got = append(got, strings.TrimSpace(row.Status+" "+row.Detail.Reason))
	}
	if strings.Join(got, ", ") != want {
		b.t.Errorf("the history of %s is %q, want %q", id, got, want)
	}
}

func TestNextPreviewsDaylightSavingSundaysAndEitherDayField(t *testing.T) {
	b := newBench(t)
	const york = "CRON_TZ=America/New_York "
	for _, c := range []struct{ cron, from, want string }{
		{york + "20 2 * * *", "2027-03-13T12:00:00Z", "2027-03-14T03:00:00-04:00 2027-03-15T02:20:00-04:00"},
		{york + "45 1 * * *", "2027-11-06T12:00:00Z", "2027-11-07T01:45:00-04:00 2027-11-08T01:45:00-05:00"},
		{york + "45 * * * *", "2027-11-07T05:00:00Z", "2027-11-07T01:45:00-04:00 2027-11-07T01:45:00-05:00"},
		{"5 9 * * 7", "2027-01-01", "2027-01-03T09:05:00Z 2027-01-10T09:05:00Z"},
		{"5 9 * * 5-7", "2027-01-01", "2027-01-01T09:05:00Z 2027-01-02T09:05:00Z 2027-01-03T09:05:00Z 2027-01-08T09:05:00Z"},
		{"0 12 13 * 5", "2027-01-02", "2027-01-08T12:00:00Z 2027-01-13T12:00:00Z 2027-01-15T12:00:00Z"},
	} {
		b.schedule("a", c.cron, "run: make")
		want := strings.Fields(c.want)
		b.OK("task", "next", "a", "--from", c.from, "--count", fmt.Sprint(len(want))).Want("times", encode(t, want)).Want("enabled", "false")
	}
	b.Run("task", "next", "a", "--from", "tomorrow").WantError(diag.InvalidFlagValue)
	b.Run("task", "next", "nope").WantError(diag.AssetNotFound)
}

func TestRacingRowsRunADueTimeOnce(t *testing.T) {
	b := newBench(t)
	b.schedule("a", dailyAt(hoursAgo(3)), b.worksAs("a"))
	var told []string
	for _, row := range []*e2e.Running{b.startFiring("a"), b.startFiring("a"), b.startFiring("a")} {
		told = append(told, row.Wait().WantExit(0).Get("result.status"))
	}
	if slices.Sort(told); strings.Join(told, " ") != "completed skipped skipped" {
		t.Errorf("the rows were told %q", told)
	}
	b.wantLedger("start a, end a")
	b.OK("task", "history").Want("rows.#", "3").Want("rows.status=skipped.detail.reason", "already-fired").
		Want("rows.status=completed.dueAt", hoursAgo(3).Format(time.RFC3339))
}

func TestAnOverlapIsSkippedUnlessThePolicyAllowsIt(t *testing.T) {
	b := newBench(t)
	b.Write("hold-slow", "")
	b.schedule("a", dailyAt(hoursAgo(5)), b.worksAs("slow"))
	slow := b.startFiring("a")
	b.WaitForFile("holding-slow")

	b.schedule("a", dailyAt(hoursAgo(4)), b.worksAs("quick"))
	skipped := b.startFiring("a").Wait().WantExit(0).Want("ok", "false").Want("result.status", "skipped")
	b.OK("config", "set", "scheduler.policies.tasks/a.overlap", "allow")
	b.schedule("a", dailyAt(hoursAgo(3)), b.worksAs("quick"))
	b.startFiring("a").Wait().WantExit(0)

	b.release("slow")
	wantRowText(t, skipped.Get("result.message"), slow.Wait().WantExit(0).Get("runId"))
	b.wantLedger("start slow, start quick, end quick, end slow")
	b.wantFirings("a", "completed, skipped overlap, completed")
}

func TestACrashedFiringShowsAsInterruptedAndHoldsUpNoOther(t *testing.T) {
	b := newBench(t)
	b.scheduleThreeSteps("nightly", dailyAt(hoursAgo(4)))
	row := b.startFiring("nightly")
	b.WaitForFile("holding-b")
	b.crash(row)
	b.wantFirings("nightly", "interrupted")

	b.schedule("nightly", dailyAt(hoursAgo(3)), b.worksAs("next"))
	b.startFiring("nightly").Wait().WantExit(0)
	b.remove("holding-b")
	resumed := b.Start("workflow", "resume", b.firings("nightly")[0].Detail.RunID)
	b.WaitForFile("holding-b")
	b.release("b")
	resumed.Wait().WantExit(0)
	b.wantLedger("start a, end a, start b, start next, end next, start b, end b, start c, end c")
	b.wantFirings("nightly", "completed, completed")
}

func TestAKilledFiringHasItsLogSoFar(t *testing.T) {
	b := newBench(t)
	b.schedule("a", "@daily", "run: echo half way; sleep 600")
	row := b.startFiring("a")
	var id string
	b.WaitFor("the output", func() bool {
		if rows := b.firings("a"); len(rows) > 0 {
			id = rows[0].Detail.RunID
		}
		return id != "" && strings.Contains(b.OK("workflow", "logs", id).Stdout, "half way")
	})
	row.Signal(syscall.SIGKILL)
	row.Wait()
	wantRowText(t, b.Read(b.OK("task", "history", "a").Want("rows.0.status", "interrupted").Get("rows.0.log")), "half way")
	b.OK("workflow", "cancel", id)
}

func TestTheFiringAfterAGateRejectionStartsAFreshRun(t *testing.T) {
	b := newBench(t)
	b.model(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: []string{"draft", reject, "final", accept}[r.Index]}
	})
	b.Write("~/akm/workflows/flow.md", markdown("", "write, gate: {max_loops: 1}"))
	b.schedule("a", dailyAt(hoursAgo(4)), "uses: workflows/flow")
	rejected := b.startFiring("a").Wait().WantExit(1).Want("result.status", "failed").Get("runId")
	b.schedule("a", dailyAt(hoursAgo(3)), "uses: workflows/flow")
	if b.startFiring("a").Wait().WantExit(0).Get("runId") == rejected {
		t.Error("the rejected run was adopted")
	}
}

func TestARowWhoseTaskDoesNotResolveIsRecordedAsFailed(t *testing.T) {
	b := newBench(t)
	b.schedule("dangling", "@daily", "uses: commands/gone")
	b.schedule("broken", "@daily", "run: [")
	for id, code := range map[string]diag.Code{"dangling": diag.AssetNotFound, "deleted": diag.AssetNotFound, "broken": diag.TaskSourceInvalid} {
		b.startFiring(id).Wait().WantError(code)
		b.OK("task", "history", id).Want("rows.#", "1").Want("rows.0.status", "failed").Want("rows.0.code", string(code))
	}
	b.Write(e2e.ConfigFile, "{ not json")
	b.startFiring("sound").Wait().WantError(diag.InvalidConfig)
	b.wantFirings("sound", "failed unresolved")
}

func TestHistorySaysWhatARunWaitsForAndWhichInputsItHas(t *testing.T) {
	b := newBench(t)
	b.Write("~/akm/workflows/flow.md", markdown("params: {feed: {type: string}}", "sign-off, approval: {}"))
	for _, hours := range []int{4, 3} {
		b.schedule("a", dailyAt(hoursAgo(hours)), "uses: workflows/flow\ninputs: {feed: {type: string}}")
		b.OK("task", "run", "a", "--scheduled", "--feed", "news").Want("result.status", "active")
	}
	wantRowText(t, b.OK("task", "history", "--format", "text").Stdout, `a {"feed":"news"}`, "waiting at step sign-off")
	wantRowText(t, b.OK("task", "history", "typo").Want("rows", "[]").Stderr, `no task named "typo"`)
}

func TestAFiringThatCannotFindItsAgentNamesTheProgramAndThePath(t *testing.T) {
	b := newBench(t)
	claude := b.Program("claude", "#!/bin/sh\n")
	b.OK("task", "add", "ask", "--schedule", "@daily", "--prompt", "Say hello.", "--engine", "claude")
	if err := os.Remove(claude); err != nil {
		t.Fatal(err)
	}
	if r := fireRow(b.Sandbox, "ask"); r.Exit == 0 {
		t.Fatal(r)
	}
	wantRowText(t, b.OK("task", "history", "ask").Want("rows.0.status", "failed").Get("rows.0.detail.error"), "claude", b.Bin+":/usr/bin:/bin")
}
