package e2e_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

func TestShowGivesWhatTheModelReceivedByteForByte(t *testing.T) {
	b := newBench(t)
	model := b.model(func(r mockmodel.Request) mockmodel.Reply {
		if r.Index == 0 {
			return mockmodel.Reply{Finish: "content_filter", NoUsage: true}
		}
		// Large enough to be a blob, and with all that an encoder might alter.
		return mockmodel.Reply{Text: strings.Repeat("<é>\t\"\u2028&\\ ", 20_000), Model: "writer-0125"}
	})
	b.Write("agents/terse.md", "---\ndescription: Terse\n---\nSay little.\n")
	b.workflow("", "a, unit: {retry: {max: 1, backoff: 1ms, on: [llm_content_filter]}}", "b, inputs: [steps.a.output], unit: {agent: agents/terse, model: exact-7}")
	id := b.OK("workflow", "run", "flow.md").Get("run.id")
	b.remove("flow.md")
	b.remove("agents")
	b.remove(e2e.ConfigFile)

	shown := b.OK("workflow", "show", id).Want("attempts.#", "3").Want("attempts.0.outcome", "failed")
	for i, received := range model.Requests() {
		if shown.Get(fmt.Sprintf("attempts.%d.invocation.http.body", i)) != string(received.Body) {
			t.Errorf("attempt %d shows another body than the model received", i+1)
		}
		if shown.Get(fmt.Sprintf("attempts.%d.prompt", i)) != received.User {
			t.Errorf("attempt %d shows another prompt than the model received", i+1)
		}
	}
	shown.Want("totals.inputTokens", "200").Want("totals.costUsd", "0.4").
		Want("attempts.2.persona", model.Requests()[2].System).
		Want("attempts.2.requestedModel", "exact-7").Want("attempts.2.servedModel", "writer-0125").
		Want("attempts.2.provenance.field=model.file", b.Path("flow.md")).Want("attempts.2.provenance.field=model.line", "5")
	b.OK("workflow", "show", id, "--step", "b").Want("attempts.#", "1")
	b.Run("workflow", "show", id, "--step", "nope").WantError(diag.InvalidFlagValue)
}

func TestShowKeepsALostAttemptInSight(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	b.crash(driver)
	b.Kill(b.stepProcesses()...)
	b.release("b")
	b.OK("workflow", "resume", id)
	b.OK("workflow", "show", id).Want("totals.lostAttempts", "1").Want("totals.attempts", "4").
		Want("attempts.1.outcome", "lost").Want("attempts.2.stepId", "b").Want("attempts.2.output", "output of b")

	lost := b.OK("workflow", "show", id).Get("timeline.type=attemptLost.event")
	b.OK("workflow", "replay", id, "--until", lost).Want("run.status", "active").Want("run.currentStepId", "b")
	b.Run("workflow", "replay", id, "--until", "999").WantError(diag.InvalidFlagValue)
	b.wantLedger("start a, end a, start b, start b, end b, start c, end c")
}

func TestLogsFollowARunToItsEnd(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	follower := b.Start("workflow", "logs", id, "--follow", "--format", "text")
	b.WaitFor("the first step's output", func() bool { return follower.Stdout() == "a #1 | output of a\n" })
	b.release("b")
	driver.Wait().WantExit(0)
	if got, want := follower.Wait().WantExit(0).Stdout, "a #1 | output of a\nb #2 | output of b\nc #3 | output of c\n"; got != want {
		t.Errorf("followed %q, want %q", got, want)
	}
	b.OK("workflow", "logs", id, "--step", "c").Want("logs.#", "1").Want("logs.0.text", "output of c\n")
}

func TestLogAndListFilterRuns(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working)
	good := b.OK("workflow", "run", "flow.md").Get("run.id")
	cursor := b.OK("log").Want("events.0.eventType", "workflow_started").Get("nextOffset")
	b.OK("log", "--since", "@offset:"+cursor).Want("events.#", "0").Want("nextOffset", cursor)

	b.Write("bad.md", markdown("", "a, unit: {exec: {command: ['false']}}"))
	bad := b.Run("workflow", "run", "bad.md").WantExit(1).Get("run.id")
	b.OK("log", "--since", "@offset:"+cursor, "--type", "workflow_finished").Want("events.#", "1").
		Want("events.0.metadata.runId", bad).Want("events.0.metadata.status", "failed")
	for all, n := b.OK("log"), 1; n < 12; n += 5 {
		total, _ := strconv.Atoi(all.Get("events.#"))
		b.OK("log", "--limit", strconv.Itoa(n)).Want("events.0", all.Get(fmt.Sprint("events.", total-n))).Want("nextOffset", all.Get("nextOffset"))
	}
	b.OK("log", "--run", good, "--limit", "1").Want("events.#", "1").Want("events.0.metadata.status", "completed")

	b.OK("workflow", "list", "--status", "completed").Want("runs.#", "1").Want("runs.0.id", good)
	b.OK("workflow", "list", "--limit", "1").Want("runs.0.id", bad).Want("truncated", "true")
	b.OK("workflow", "list", "--since", "1h").Want("runs.#", "2")
	b.OK("workflow", "list", "--since", "2999-01-01").Want("runs.#", "0")
	b.Run("workflow", "list", "--status", "done").WantError(diag.InvalidFlagValue)
}

func TestDiffLeadsWithTheFirstCause(t *testing.T) {
	b := newBench(t)
	b.model(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: fmt.Sprint(r.Model, strings.Count(r.User, "with care"))}
	})
	b.workflow("params: {topic: {type: string, default: cats}}", "a", "b, inputs: [steps.a.output]")
	run := func(args ...string) string {
		return b.OK(append([]string{"workflow", "run", "flow.md"}, args...)...).Get("run.id")
	}
	first := run()
	b.OK("workflow", "diff", first, run()).Want("changes.#", "0").Want("firstCause", "null").Want("delta.costUsd", "0")
	b.OK("workflow", "diff", first, run("--topic", "dogs")).Want("firstCause.kind", "param").Want("firstCause.b", "dogs")
	b.OK("workflow", "diff", first, run("--model", "other")).Want("firstCause.kind", "setting").Want("firstCause.field", "model")

	b.edit("flow.md", "Do a.", "Do a with care.")
	edited := b.OK("workflow", "diff", first, run()).Want("firstCause.kind", "source")
	if diff := edited.Get("changes.field=prompt.diff"); !strings.Contains(diff, "-Do a.\n") || !strings.Contains(diff, "+Do a with care.\n") {
		t.Errorf("the prompts' diff is %q", diff)
	}
	edited.Want("changes.kind=output.stepId", "a")
}

func (b bench) edit(path, old, replacement string) {
	b.t.Helper()
	text := b.Read(path)
	if !strings.Contains(text, old) {
		b.t.Fatalf("%s has no %q", path, old)
	}
	b.Write(path, strings.Replace(text, old, replacement, 1))
}

func TestAnExportStandsAloneAndItsImportNeverExecutes(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "b, "+working)
	id := b.OK("workflow", "run", "flow.md", "--max-steps", "1").Get("run.id")
	file := b.Path("run.jsonl")
	head := b.OK("workflow", "export", id, "--output", file).Get("head")
	attempts := b.OK("workflow", "show", id).Get("attempts")
	for line := range strings.Lines(b.Read(file)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not a line of JSON: %s", line)
		}
	}

	other := bench{e2e.New(t), t}
	other.Program("work", workScript)
	other.OK("workflow", "replay", file).Want("head", head)
	other.OK("workflow", "show", file).Want("attempts", attempts)
	other.OK("workflow", "diff", file, file).Want("changes.#", "0")
	other.Write("cut.jsonl", b.Read(file)[:len(b.Read(file))/2])
	other.Run("workflow", "import", "cut.jsonl").WantError(diag.JournalDamaged)
	if other.Exists(e2e.DataDir) {
		t.Error("reading a file, or refusing one, made a store")
	}

	other.OK("workflow", "import", file)
	other.OK("workflow", "replay", id).Want("head", head).Want("run.imported", "true")
	other.OK("workflow", "logs", id).Want("logs.0.text", "output of a\n")
	other.Run("workflow", "import", file).WantError(diag.AlreadyExists)
	for _, command := range []string{"run", "resume", "fork", "cancel"} {
		other.Run("workflow", command, id).WantError(diag.RunStateInvalid)
	}
	other.wantLedger("")

	other.Write("flow.md", b.Read("flow.md"))
	other.OK("workflow", "fork", id, "--refreeze").Want("run.status", "completed")
	other.wantLedger("start b, end b")
	b.wantLedger("start a, end a")
}

func TestBackupWipeRestoreKeepsEveryRun(t *testing.T) {
	b := newBench(t)
	b.Write("big.md", markdown("", "a, unit: {exec: {command: [seq, '300000']}}"))
	finished := b.OK("workflow", "run", "big.md").Get("run.id")
	exported := b.OK("workflow", "export", finished).Stdout
	b.workflow("", "a, "+working, "b, "+working, "c, "+working)
	b.Write("hold-b", "")
	driver := b.Start("workflow", "run", "flow.md")
	b.WaitForFile("holding-b")
	live := b.OK("workflow", "list", "--active").Get("runs.0.id")

	b.OK("journal", "backup", "store.backup")
	b.Run("journal", "restore", "store.backup").WantError(diag.AlreadyExists)
	b.crash(driver)
	b.remove(e2e.DataDir)
	b.OK("journal", "info").Want("exists", "false")
	b.Write("cut.backup", b.Read("store.backup")[:1000])
	b.Run("journal", "restore", "cut.backup").WantError(diag.JournalDamaged)

	b.OK("journal", "restore", "store.backup")
	b.OK("journal", "verify").Want("runs", "2")
	if b.OK("workflow", "export", finished).Stdout != exported {
		t.Error("the finished run is not as it was")
	}
	b.release("b")
	b.OK("workflow", "resume", live).Want("run.status", "completed")
	if got := b.ledger(); strings.Count(got, "start a") != 1 || !strings.HasSuffix(got, "start c, end c") {
		t.Errorf("the steps did: %s", got)
	}
}

func TestJournalStopEndsAHostThatWouldStay(t *testing.T) {
	b := newBench(t)
	b.Setenv("AKM_HOST_IDLE_MS", "3600000")
	b.workflow("", "a, "+working)
	b.OK("workflow", "run", "flow.md")
	b.OK("journal", "info").Want("runs", "1").Want("hostPid", fmt.Sprint(b.PIDs(e2e.Host)[0]))
	b.OK("journal", "stop")
	b.WaitUntilIdle()
}
