package e2e_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// Each folder here holds what one released format stored: a store that a crash
// left, its backup, and the export of its finished run. None is ever changed.
const formats = "testdata/formats"

var newFormat = flag.String("new-format", "", "store this version's files under "+formats+"/`name`")

func TestEveryReleasedFormatOpensReplaysAndResumes(t *testing.T) {
	if *newFormat != "" {
		t.Run("store", func(t *testing.T) { storeFormat(t, filepath.Join(formats, *newFormat)) })
	}
	folders, err := filepath.Glob(e2e.RepoPath(t, "test/e2e/"+formats+"/*"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("no formats: %v", err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder)+"/store", func(t *testing.T) {
			b := newBench(t)
			if err := os.CopyFS(b.Path(e2e.DataDir+"/journal"), os.DirFS(folder+"/journal")); err != nil {
				t.Fatal(err)
			}
			b.checkStoredRuns(folder)
		})
		t.Run(filepath.Base(folder)+"/backup", func(t *testing.T) {
			b := newBench(t)
			b.OK("journal", "restore", folder+"/store.backup")
			b.checkStoredRuns(folder)
		})
		t.Run(filepath.Base(folder)+"/export", func(t *testing.T) {
			b := newBench(t)
			b.checkFinishedRun(folder + "/run.jsonl")
			b.checkFinishedRun(b.OK("workflow", "import", folder+"/run.jsonl").Get("runId"))
		})
	}
}

func (b bench) checkStoredRuns(folder string) {
	b.OK("journal", "verify").Want("runs", "3")
	runs := b.OK("workflow", "list", "--all-scopes")
	finished := b.OK("workflow", "replay", folder+"/run.jsonl").Get("run.id")
	b.checkFinishedRun(finished)
	b.OK("workflow", "logs", finished, "--step", "each").Want("logs.0.text", "item 1\n")

	b.OK("workflow", "approve", runs.Get("runs.activity=waiting.id"), "ask").Want("run.status", "completed").Want("run.parentRunId", finished)
	b.wantLedger("last")
	cut := runs.Get("runs.activity=interrupted.id")
	b.OK("workflow", "resume", cut).Want("run.status", "completed")
	b.wantLedger("last, b, c")
	b.OK("workflow", "replay", cut).Want("decisions", "15")
	// The release that began a run can read its export.
	b.OK("workflow", "export", cut, "--output", "cut.jsonl")
	if export := b.Read("cut.jsonl"); filepath.Base(folder) == "1" && strings.Count(export, `"attemptClaimed"`) != strings.Count(export, `"worker"`) {
		b.t.Error("a claim does not name its worker")
	}
}

func (b bench) checkFinishedRun(target string) {
	b.OK("workflow", "replay", target).Want("run.status", "completed").Want("blobs", "1").Want("decisions", "31")
	shown := b.OK("workflow", "show", target).Want("totals.attempts", "8").Want("totals.inputTokens", "400").
		Want("steps.id=ask.evidence.output.comment", "Go on.").Want("attempts.stepId=draft.requestedModel", "writer")
	if got := shown.Get("attempts.stepId=list.output"); !strings.HasSuffix(got, "\n6000") {
		b.t.Errorf("the large output ends in %q", got[max(len(got)-20, 0):])
	}
}

// storeFormat makes the runs that checkStoredRuns expects. Their steps work in /,
// the one directory that every machine has.
func storeFormat(t *testing.T, folder string) {
	b := bench{e2e.New(t), t}
	b.model(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: []string{"A draft.", reject, "A better draft.", accept}[r.Index]}
	})
	const noted = `unit: {exec: {command: [sh, -c, 'cd; touch at-$AKM_STEP_ID; while [ -e hold-$AKM_STEP_ID ]; do sleep 1; done; echo $AKM_STEP_ID >> ../work/ledger']}}`
	b.workflow("params: {items: {type: array, default: [1, 2]}}",
		"list, unit: {exec: {command: [seq, '6000']}}",
		"each, map: {over: params.items, concurrency: 1, unit: {exec: {command: [sh, -c, 'echo item $AKM_ITEM']}}}",
		"draft, inputs: [steps.each.output], gate: {max_loops: 2}", "ask, approval: {}", "last, "+noted)
	id := b.Run("workflow", "run", "flow.md", "--cwd", "/").WantExit(3).Get("run.id")
	b.OK("workflow", "approve", id, "ask", "--comment", "Go on.")
	b.Run("workflow", "fork", id, "--from", "ask").WantExit(3)

	b.Write("cut.md", markdown("", "a, "+noted, "b, "+noted, "c, "+noted))
	b.Write("~/hold-b", "")
	driver := b.Start("workflow", "run", "cut.md", "--cwd", "/")
	b.WaitForFile("~/at-b")
	b.OK("journal", "backup", b.Write("stored/store.backup", ""))
	b.OK("workflow", "export", id, "--output", "stored/run.jsonl")
	b.crash(driver)
	b.remove("~/hold-b")
	for _, name := range []string{"host.lock", "host.log", "live"} {
		b.remove(e2e.DataDir + "/journal/" + name)
	}
	for to, from := range map[string]string{folder: "stored", folder + "/journal": e2e.DataDir + "/journal"} {
		if err := os.CopyFS(to, os.DirFS(b.Path(from))); err != nil {
			t.Fatal(err)
		}
	}
}
