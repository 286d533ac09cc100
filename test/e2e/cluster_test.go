package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/clustertest"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// machine is a bench that shares nothing with others but a journal. env has
// names and values in turn, each name less its AKM_JOURNAL_.
func machine(t *testing.T, url string, env ...string) bench {
	b := bench{e2e.New(t), t}
	b.Program("work", workScript)
	b.Setenv("AKM_JOURNAL_URL", url)
	for i := 0; i < len(env); i += 2 {
		b.Setenv("AKM_JOURNAL_"+env[i], env[i+1])
	}
	return b
}

func (b bench) waitForRun(id, path, value string) {
	b.t.Helper()
	b.WaitFor(path+" to be "+value, func() bool { return b.OK("workflow", "status", id).Get(path) == value })
}

func (b bench) supervisor(args ...string) *e2e.Running {
	serve := b.Start(append([]string{"serve"}, args...)...)
	b.waitForStderr(serve, "listening")
	return serve
}

// spanMachines starts a run on one machine, works on a second, and watches and steers from a third.
func spanMachines(t *testing.T, url string, env ...string) {
	author, lab, reviewer := machine(t, url, env...), machine(t, url, env...), machine(t, url, env...)
	large := strings.Repeat("0123456789abcdef", 3<<20/16)
	lab.Write("large", large)
	lab.Write("hold-slow", "")
	author.workflow("",
		"make, unit: {queue: gpu, exec: {command: [cat, large]}}",
		"slow, unit: {queue: gpu, exec: {command: [sh, -c, 'echo under way; env | grep AKM_JOURNAL; work'], pass_env: [AKM_JOURNAL_URL]}}",
		"ask, approval: {}",
		`copy, inputs: [steps.make.output], unit: {queue: gpu, exec: {command: [sh, -c, 'cp "$AKM_CONTEXT_FILE" context']}}`)
	driver := author.Start("workflow", "run", "flow.md")
	author.waitForStderr(driver, "akm worker --queue gpu")
	id := author.onlyRun()
	reviewer.OK("workflow", "status", id).Want("workflow.steps.id=make.waitingForQueue", "gpu")
	reviewer.Run("workflow", "resume", id).WantError(diag.RunLeaseHeld)

	follower := reviewer.Start("workflow", "logs", id, "--step", "slow", "--follow", "--format", "text")
	worker := lab.worker()
	lab.WaitForFile("holding-slow")
	reviewer.WaitFor("live output", func() bool { return strings.Contains(follower.Stdout(), "under way") })
	reviewer.OK("health", "--no-probe").Want("workers.0.pid", fmt.Sprint(worker.PID())).Want("workers.0.root", lab.Dir)
	reviewer.OK("workflow", "cancel", id)
	if left := lab.stepProcesses(); len(left) > 0 {
		t.Errorf("the cancel left %v", left)
	}
	driver.Wait().WantExit(1)
	if log := follower.Wait().Stdout; strings.Contains(log, "AKM_JOURNAL") {
		t.Errorf("a step was told of the journal: %s", log)
	}

	lab.release("slow")
	author.Run("workflow", "resume", id).WantExit(3).Want("run.activity", "waiting")
	reviewer.OK("workflow", "approve", id, "ask").Want("done", "true")
	if context := lab.Read("context"); !strings.Contains(context, large) {
		t.Errorf("the context has %d bytes, and not the whole output", len(context))
	}
	lab.wantLedger("start slow, start slow, end slow")
	worker.Signal(syscall.SIGTERM)
	worker.Wait().WantExit(0)
	reviewer.OK("health", "--no-probe").Want("workers", "[]")
	reviewer.OK("journal", "verify")
	if author.Exists(e2e.DataDir + "/journal/format") {
		t.Error("a store was made beside the cluster's")
	}
}

func TestLogsCancelApprovalAndLargeOutputsCrossMachines(t *testing.T) {
	t.Parallel()
	spanMachines(t, clustertest.Single(t, clustertest.JetStream).URL(), "REPLICAS", "1")
}

// documented starts a cluster from the configuration in the manual, with other addresses and paths.
func documented(t *testing.T) (url string, env []string) {
	page, err := os.ReadFile(e2e.RepoPath(t, "docs/cluster.md"))
	if err != nil {
		t.Fatal(err)
	}
	config, certs := regexp.MustCompile("(?s)```conf\n(.*?)```").FindSubmatch(page)[1], clustertest.Certificates(t)
	nodes := clustertest.StartWith(t, func(n *clustertest.Node, c clustertest.Cluster) string {
		return strings.NewReplacer(
			"nats1:6222", c[0].Route, "nats2:6222", c[1].Route, "nats3:6222", c[2].Route, "nats1", n.Name,
			"0.0.0.0:4222", n.Client, "0.0.0.0:6222", n.Route, "127.0.0.1:8222", n.Monitor, "/var/lib/nats", n.Dir, "/etc/nats", certs,
		).Replace(string(config))
	})
	return strings.ReplaceAll(nodes.URL(), "nats://", "tls://"), []string{"CA", certs + "/ca.pem", "CERT", certs + "/akm.pem", "KEY", certs + "/akm.key"}
}

func TestClusterAsDocumentedSpansMachines(t *testing.T) {
	t.Parallel()
	url, env := documented(t)
	spanMachines(t, url, env...)
	machine(t, url, env[:2]...).Run("workflow", "list").WantError(diag.JournalMisconfigured)
}

// moveHistory takes an unfinished run from the embedded store to a cluster, and finishes it there.
func moveHistory(t *testing.T, flags ...string) {
	b := bench{e2e.New(t), t}
	b.Program("work", workScript)
	b.workflow("", "a, "+working, "b, "+working)
	id := b.OK("workflow", "run", "flow.md", "--max-steps", "1").Get("run.id")
	before := b.OK("workflow", "export", id).Stdout
	b.OK("journal", "backup", "akm.backup")
	b.Run("journal", "restore", "akm.backup", "--journal-replicas", "1").WantError(diag.InvalidFlagValue)
	there := func(args ...string) e2e.Result { return b.Run(append(args, flags...)...) }
	there("journal", "restore", "akm.backup").WantExit(0)
	if after := there("workflow", "export", id).WantExit(0).Stdout; after != before {
		t.Errorf("the run was\n%s\nand is\n%s", before, after)
	}
	there("workflow", "resume", id).WantExit(0).Want("done", "true")
	b.wantLedger("start a, end a, start b, end b")
	there("journal", "verify").WantExit(0)
	there("journal", "restore", "akm.backup").WantError(diag.AlreadyExists)
	b.OK("workflow", "status", id).Want("run.status", "active")
	b.WaitUntilIdle()
}

func TestABackupMovesHistoryToAnExternalServer(t *testing.T) {
	t.Parallel()
	moveHistory(t, "--journal-url", clustertest.Single(t, clustertest.JetStream).URL(), "--journal-replicas", "1")
}

func TestClusterTakesABackupOfTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	moveHistory(t, "--journal-url", clustertest.Start(t).URL())
}

// Of the two steps of the worker that is cut off, one ends well meanwhile, and one would never end.
func TestClusterIgnoresAStaleWorker(t *testing.T) {
	t.Parallel()
	nodes := clustertest.Start(t)
	network := clustertest.NewProxy(t, nodes...)
	author, stale, spare := machine(t, nodes.URL()), machine(t, network.URL, "SILENCE", "10s"), machine(t, nodes.URL())
	var asked atomic.Bool
	model := author.model(func(mockmodel.Request) mockmodel.Reply {
		if asked.Swap(true) {
			return mockmodel.Reply{Text: "hello"}
		}
		return mockmodel.Reply{Stall: make(chan struct{})}
	})
	stale.Setenv("MOCK_CREDENTIAL", apiKey)
	spare.Setenv("MOCK_CREDENTIAL", apiKey)
	author.workflow("", "a, unit: {queue: gpu, exec: {command: [sh, -c, 'work >/dev/null; pwd']}}",
		"endless, needs: [], unit: {queue: gpu}", "b, needs: [a, endless], "+queued)
	stale.Write("hold-a", "")
	spare.Write("hold-b", "")
	cutOff := stale.worker("--allow-env", "MOCK_CREDENTIAL")
	driver := author.Start("workflow", "run", "flow.md")
	stale.WaitForFile("holding-a")
	stale.WaitFor("the model to be asked", func() bool { return len(model.Requests()) > 0 })
	network.Cut()
	stale.release("a")
	stale.waitForStderr(cutOff, "attempt ended")
	spare.worker("--allow-env", "MOCK_CREDENTIAL")
	spare.WaitForFile("holding-b")

	id := author.onlyRun()
	before := author.head(id)
	network.Mend()
	stale.waitForStderr(cutOff, `"outcome":"aborted"`)
	stale.WaitFor("both results to be refused", func() bool { return strings.Count(cutOff.Stderr(), "came too late") == 2 })
	if after := author.head(id); after != before {
		t.Errorf("the run's head moved from %s to %s", before, after)
	}
	spare.release("b")
	driver.Wait().WantExit(0)
	author.OK("workflow", "status", id).Want("workflow.steps.0.evidence.output", spare.Dir)
	author.WaitFor("the worker to be back", func() bool { return author.OK("health", "--no-probe").Get("workers.#") == "2" })
}

func (b bench) head(id string) string {
	header, _, _ := strings.Cut(b.OK("workflow", "export", id).Stdout, "\n")
	return header
}

func TestClusterIgnoresAStaleDriver(t *testing.T) {
	t.Parallel()
	nodes := clustertest.Start(t)
	network := clustertest.NewProxy(t, nodes...)
	stale, heir, lab := machine(t, network.URL, "SILENCE", "10s"), machine(t, nodes.URL()), machine(t, nodes.URL())
	stale.workflow("", "a, "+queued, "b, "+queued)
	lab.Write("hold-a", "")
	lab.Write("hold-b", "")
	lab.worker()
	cutOff := stale.Start("workflow", "run", "flow.md")
	lab.WaitForFile("holding-a")
	id := stale.onlyRun()
	network.Cut()
	// It now wants to write that the run is to stop, and to have the worker stop it.
	cutOff.Signal(syscall.SIGTERM)
	lab.release("a")
	heir.waitForRun(id, "run.activity", "interrupted")
	driver := heir.Start("workflow", "resume", id)
	lab.WaitForFile("holding-b")

	before := heir.head(id)
	network.Mend()
	if end := cutOff.Wait(); !strings.Contains(end.Stderr, string(diag.RunLeaseHeld)) && !strings.Contains(end.Stderr, string(diag.JournalFailed)) {
		t.Errorf("the stale driver ended with %s", end)
	}
	if after := heir.head(id); after != before {
		t.Errorf("the run's head moved from %s to %s", before, after)
	}
	lab.release("b")
	driver.Wait().WantExit(0).Want("done", "true")
	lab.wantLedger("start a, end a, start b, end b")
}

func TestClusterHasASurvivingServeAdoptTheRunsOfADeadOne(t *testing.T) {
	t.Parallel()
	url := clustertest.Start(t).URL()
	doomed, heir, lab := machine(t, url, "SILENCE", "10s"), machine(t, url), machine(t, url)
	server := doomed.model(mockmodel.Say("paid for"))
	lab.Setenv("MOCK_CREDENTIAL", apiKey)
	lab.Write("hold-b", "")
	lab.worker("--allow-env", "MOCK_CREDENTIAL")
	first := doomed.supervisor()
	doomed.workflow("", "a", "b, "+working, "c, "+working)
	id := doomed.OK("workflow", "run", "flow.md", "--detach", "--queue", "gpu").Get("run.id")
	lab.WaitForFile("holding-b")
	second := heir.supervisor()
	doomed.Kill(first.PID())
	lab.release("b")
	heir.waitForStderr(second, "run resumed")
	heir.waitForRun(id, "run.status", "completed")
	lab.wantLedger("start b, end b, start c, end c")
	if n := len(server.Requests()); n != 1 {
		t.Errorf("the model got %d requests", n)
	}
}
