package e2e_test

import (
	"testing"

	"akm/test/e2e"
)

func TestADaemonThatAStepLeavesCanStillWriteToStderr(t *testing.T) {
	b := newBench(t)
	// It writes more than a pipe holds.
	b.Program("daemon", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.02; done\nseq 100000 >&2\necho $? >tmp && mv tmp status\n")
	b.workflow("", "a, unit: {"+sh("daemon >/dev/null &")+"}")
	b.runFlow().WantExit(0)
	b.WaitFor("akm to end", func() bool { return len(b.PIDs(e2e.Worker))+len(b.PIDs(e2e.Host)) == 0 })
	b.Write("go", "")
	b.WaitForFile("status")
	b.wantFile("status", "0\n")
}

func TestAnAKMThatAStepStartsHasTheSameJournalAndConfig(t *testing.T) {
	b := newBench(t)
	b.Setenv("AKM_DATA_DIR", "data")
	b.Setenv("AKM_CONFIG_DIR", b.Path("config"))
	b.Write("sub/inner.md", markdown("", "a, "+trivial))
	b.workflow("", "a, unit: {exec: {cwd: sub, command: [sh, -ec, 'akm workflow run inner.md; akm config path --format text >path']}}")
	b.runFlow().WantExit(0)
	b.OK("workflow", "list", "--all-scopes").Want("runs.#", "2")
	b.wantFile("sub/path", b.Path("config/config.json")+"\n")
	if b.Exists(e2e.DataDir) || b.Exists("sub/data") {
		t.Error("there is a second journal")
	}
}
