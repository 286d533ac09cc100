//go:build linux

package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/test/clustertest"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

const (
	// courier is the role of the process that delivers.
	courier    = "notify"
	notifyLog  = "~/.local/state/akm/notify.log"
	everyEvent = `["failed", "blocked", "waiting", "interrupted", "completed"]`
	failing    = "unit: {exec: {command: [sh, -c, 'echo out of luck >&2; exit 3']}}"
	// dropsConnections is the status of an inbox that is down.
	dropsConnections = -1
)

// inbox is a server that keeps what it is sent.
type inbox struct {
	bench
	url string
	// status, unless it is zero, is what it answers in place of keeping a body.
	status   atomic.Int32
	requests atomic.Int32

	lock    sync.Mutex
	bodies  []string
	headers []http.Header
	paths   []string
}

func (b bench) inbox() *inbox {
	in := &inbox{bench: b}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(in.status.Load())
		if in.requests.Add(1); status == dropsConnections {
			panic(http.ErrAbortHandler)
		} else if status != 0 {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "nothing at "+r.URL.Path, status)
			return
		}
		in.lock.Lock()
		defer in.lock.Unlock()
		in.bodies, in.headers, in.paths = append(in.bodies, string(body)), append(in.headers, r.Header), append(in.paths, r.URL.Path)
	}))
	b.t.Cleanup(server.Close)
	in.url = server.URL
	return in
}

// notified returns the inbox of a receiver of every event.
func (b bench) notified() *inbox {
	in := b.inbox()
	b.OK("config", "set", "notify", fmt.Sprintf(`[{"on": %s, "url": %q}]`, everyEvent, in.url))
	return in
}

func (in *inbox) all() []string {
	in.lock.Lock()
	defer in.lock.Unlock()
	return slices.Clone(in.bodies)
}

// message waits for the nth, which counts from 1.
func (in *inbox) message(n int) e2e.Result {
	in.t.Helper()
	in.WaitFor(fmt.Sprint("message ", n), func() bool { return len(in.all()) >= n })
	return in.Result(in.all()[n-1])
}

// wantOnly waits until nothing is left to deliver. Each message is given as "event step cause".
func (in *inbox) wantOnly(want ...string) {
	in.t.Helper()
	in.message(len(want))
	in.WaitFor("the courier to end", func() bool { return len(in.PIDs(courier)) == 0 })
	var got []string
	for _, body := range in.all() {
		var m struct{ Event, Step, Cause string }
		in.Result(body).Decode(&m)
		got = append(got, strings.Join(strings.Fields(m.Event+" "+m.Step+" "+m.Cause), " "))
	}
	if !slices.Equal(got, want) {
		in.t.Errorf("the messages are %q, want %q:\n%s", got, want, in.Read(notifyLog))
	}
}

// powerCut kills every process of the sandbox. The host goes last, since any other would start a new one.
func (b bench) powerCut() {
	for _, role := range []string{courier, "serve", "task", "workflow", e2e.Worker} {
		b.Kill(b.PIDs(role)...)
	}
	b.WaitFor("every process to be gone", func() bool {
		left := b.Processes()
		for _, p := range left {
			b.Kill(p.PID)
		}
		return len(left) == 0
	})
}

func slow(t *testing.T) {
	if os.Getenv("AKM_TEST_SLOW") == "" {
		t.Skip("it waits on the real clock: run `make slow`")
	}
}

func TestNotifyTellsOfEachTurnOfARunOnce(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: "hello", InputTokens: 1000, OutputTokens: 100}
	})
	in := b.notified()
	b.workflow("params: {topic: {type: string, default: confidential}}", "think", "ask, approval: {}",
		"check, unit: {exec: {command: [sh, -c, 'test -e ready || { echo not ready >&2; exit 3; }']}}", "ship, wait: {signal: shipped}", "last, wait: {signal: early}")
	id := b.Run("workflow", "run", "flow.md").WantExit(3).Get("run.id")
	first := in.message(1).Want("run.id", id).Want("detail", "Do ask.").Want("usage.costUsd", "1.5").Want("next", "akm workflow approve "+id+" ask")
	b.wantIn(first.Get("text"), "is waiting at step `ask`", "$1.5", "akm workflow approve "+id)
	if header := in.headers[0]; header.Get("Content-Type") != "application/json" || header.Get("Idempotency-Key") != first.Get("id") {
		t.Errorf("the headers are %v", header)
	}
	b.Run("workflow", "signal", id, "early").WantExit(3)
	b.Run("workflow", "approve", id, "ask").WantExit(1)
	b.wantIn(in.message(2).Want("next", "akm workflow resume "+id).Get("detail"), "not ready")
	b.Run("workflow", "resume", id).WantExit(1)
	b.Write("ready", "")
	b.Run("workflow", "resume", id).WantExit(3)
	b.OK("workflow", "signal", id, "shipped")
	in.wantOnly("waiting ask approval", "failed check non_zero_exit", "failed check non_zero_exit", "waiting ship signal", "completed")
	ids := map[string]bool{}
	for _, body := range in.all() {
		if ids[b.Result(body).Get("id")] = true; strings.Contains(body, "confidential") {
			t.Errorf("a param is in %s", body)
		}
	}
	if len(ids) != 5 {
		t.Errorf("five messages have the ids %v", ids)
	}
}

func TestNotifyTellsOfAQuestionWhileOtherStepsWork(t *testing.T) {
	b := newBench(t)
	in := b.notified()
	b.workflow("", "ask, approval: {}", "long, needs: [], unit: {on_interrupt: block, exec: {command: [work]}}")
	driver, id := b.startHolding("long")
	in.message(1).Want("event", "waiting")
	driver.Signal(syscall.SIGTERM)
	driver.Wait()
	in.message(2).Want("next", "akm workflow resume "+id)
	b.OK("workflow", "cancel", id)
	in.wantOnly("waiting ask approval", "blocked long interrupt", "failed ask cancel")
}

func TestNotifyTellsOfAKilledDriver(t *testing.T) {
	b := newBench(t)
	in := b.notified()
	driver, id := b.threeSteps()
	driver.Signal(syscall.SIGKILL)
	in.message(1).Want("next", "akm workflow resume "+id)
	b.release("b")
	b.OK("workflow", "resume", id)
	in.wantOnly("interrupted b driver_lost", "completed")
}

func TestNotifyNoticesAtTheNextFiringWhatARebootInterrupted(t *testing.T) {
	b := newBench(t)
	in := b.notified()
	b.scheduleThreeSteps("nightly", dailyAt(hoursAgo(1)))
	b.schedule("other", dailyAt(hoursAgo(1)), "run: 'true'")
	b.startFiring("other").Wait().WantExit(0)
	in.wantOnly("completed")
	b.startFiring("nightly")
	b.WaitForFile("holding-b")
	b.WaitFor("a courier", func() bool { return len(b.PIDs(courier)) > 0 })
	b.powerCut()
	// This firing is a repeat, and drives nothing.
	b.startFiring("other").Wait().WantExit(0)
	in.message(2).Want("run.trigger", "schedule")
	in.wantOnly("completed", "interrupted b driver_lost")
}

func TestNotifyTellsOfAFiringThatCouldNotStartEvenIfTheConfigIsBroken(t *testing.T) {
	b := newBench(t)
	in := b.notified()
	b.schedule("typo", dailyAt(hoursAgo(1)), "uses: workflows/missing")
	b.startFiring("typo").Wait()
	b.wantIn(in.message(1).Want("ref", "stash//tasks/typo").Want("run", "null").Get("text"), "could not start", "workflows/missing")

	b.schedule("fine", dailyAt(hoursAgo(1)), "run: 'true'")
	b.Write(e2e.ConfigFile, b.Read(e2e.ConfigFile)+",")
	b.startFiring("fine").Wait().WantError(diag.InvalidConfig)
	b.wantIn(in.message(2).Get("detail"), "config.json")
	in.wantOnly("failed not_started", "failed not_started")
}

func TestNotifyUnderServeTellsOfAFailedFiringAndNotOfARestart(t *testing.T) {
	b := newBench(t)
	in := b.notified()
	b.schedule("typo", dailyAt(hoursAgo(1)), "uses: workflows/missing")
	b.OK("config", "set", "scheduler.enabled", `["stash//tasks/typo"]`)
	b.servedUntil(hoursAgo(2), dailyAt(hoursAgo(1)), "typo")
	b.workflow("", "a, "+working)
	b.Write("hold-a", "")
	serve := b.supervisor()
	in.message(1)
	b.OK("workflow", "run", "flow.md", "--detach")
	b.WaitForFile("holding-a")
	serve.Signal(syscall.SIGTERM)
	serve.Wait().WantExit(0)
	serve = b.supervisor()
	b.waitForStderr(serve, "run resumed")
	b.release("a")
	in.wantOnly("failed not_started", "completed")
	serve.Signal(syscall.SIGTERM)
	serve.Wait().WantExit(0)
}

// outage fails a run while its receiver is down, and kills all of akm before that is back.
func outage(t *testing.T, length time.Duration) {
	b := newBench(t)
	in := b.notified()
	in.status.Store(dropsConnections)
	b.workflow("", "a, "+failing)
	id := b.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
	b.WaitFor("a second try", func() bool { return in.requests.Load() > 1 })
	b.wantIn(b.Run("health").Get("advisories.name=notify.evidence.problems.0"), "notify[0]", "lacks 1 message")
	b.powerCut()
	time.Sleep(length / 2)
	tries := in.requests.Load()
	serve := b.supervisor()
	b.WaitFor("a try after the restart", func() bool { return in.requests.Load() > tries })
	// The courier needs no other process of akm but the host.
	serve.Signal(syscall.SIGKILL)
	time.Sleep(length / 2)
	in.status.Store(0)
	in.message(1).Want("run.id", id)
	in.wantOnly("failed a non_zero_exit")
}

func TestNotifyOutlastsAReceiverThatIsDownWhileAKMIsKilled(t *testing.T) { outage(t, 0) }

func TestSlowNotifyOutlastsAMinutesOutage(t *testing.T) {
	slow(t)
	outage(t, time.Minute)
}

func TestSlowNotifyTellsOfAServeOrAWorkerThatStaysAway(t *testing.T) {
	slow(t)
	b := newBench(t)
	in := b.notified()
	b.workflow("", "a, unit: {queue: gpu, exec: {command: ['true']}}")
	serve := b.supervisor()
	id := b.OK("workflow", "run", "flow.md", "--detach").Get("run.id")
	in.message(1).Want("next", "akm worker --queue gpu")
	serve.Signal(syscall.SIGKILL)
	in.message(2).Want("next", "akm workflow resume "+id)
	in.wantOnly("waiting a worker", "interrupted a driver_lost")
}

func TestNotifyRepeatsUnderOneIDAndWaitsForNoReceiver(t *testing.T) {
	b := newBench(t)
	in := b.inbox()
	b.Program("tell", fmt.Sprintf("#!/bin/sh\ncd %s; cat >> \"$1\"; touch told; while [ -e stuck ]; do sleep 0.02; done\n", b.Dir))
	b.OK("config", "set", "notify", fmt.Sprintf(`[{"on": "completed", "command": ["tell", "a; b"]}, {"on": "completed", "url": %q}, {"on": "failed", "command": ["tell", "wrong"]}]`, in.url))
	b.Write("stuck", "")
	b.workflow("", "a, "+trivial)
	b.OK("workflow", "run", "flow.md")
	b.WaitForFile("told")
	b.WaitFor("the first delivery to be logged", func() bool { return strings.Contains(b.Read(notifyLog), "msg=delivered") })
	b.OK("workflow", "run", "flow.md")
	second := in.message(2).Stdout
	b.powerCut()
	b.remove("stuck")
	b.OK("notify", "deliver")
	if first, told := in.message(1).Stdout, b.Read("a; b"); told != first+first+second || b.Exists("wrong") || slices.Index(in.all()[1:], first) >= 0 {
		t.Errorf("the command was told:\n%s\nand the address:\n%s", told, in.all())
	}
}

func TestNotifyIsNotHeldUpByAMessageThatIsRefusedOrAnAddressThatIsMissing(t *testing.T) {
	b := newBench(t)
	in := b.inbox()
	b.Program("picky", fmt.Sprintf("#!/bin/sh\ncd %s; m=$(cat); case $m in *'\"event\":\"failed\"'*) test -e lenient || exit 1;; esac; echo \"$m\" >> told\n", b.Dir))
	b.OK("config", "set", "notify", fmt.Sprintf(`[{"on": %s, "command": ["picky"]}, {"on": "failed", "url": "$CHAT"}]`, everyEvent))
	b.workflow("", "a, "+failing)
	b.wantIn(b.Run("workflow", "run", "flow.md").WantExit(1).Stderr, "notify[1] cannot be notified: $CHAT has no value")
	b.workflow("", "a, "+trivial)
	b.OK("workflow", "run", "flow.md")
	b.WaitFor("the later message", func() bool { return strings.Contains(b.Read("told"), `"completed"`) })

	// The first courier still runs, and has no such variable.
	b.Setenv("CHAT", in.url)
	b.OK("workflow", "run", "flow.md")
	in.message(1)
	b.Write("lenient", "")
	in.wantOnly("failed a non_zero_exit")
	if told := b.Read("told"); strings.Count(told, `"event":"failed"`) != 1 || strings.Count(told, `"event":"completed"`) != 2 {
		t.Errorf("the command was told:\n%s", told)
	}
}

func TestNotifyTestTriesEachReceiverAndShowsNoAddress(t *testing.T) {
	b := newBench(t)
	b.Run("notify", "test").WantError(diag.InvalidConfig)
	good, moved, down := b.inbox(), b.inbox(), b.inbox()
	moved.status.Store(http.StatusFound)
	down.status.Store(dropsConnections)
	b.Write("~/akm/secrets/chat", "\ufeff"+good.url+"/hidden\r\n")
	b.OK("config", "set", "notify", `[{"on": "failed", "url": "secret://chat"}]`)
	b.OK("notify", "test").Want("receivers.0.receiver", "notify[0] (secret://chat)")
	if good.message(1).Want("event", "test"); good.paths[0] != "/hidden" {
		t.Errorf("the message went to %s", good.paths[0])
	}
	set := b.OK("config", "set", "notify", fmt.Sprintf(`[{"on": "failed", "url": "%s/hidden"}, {"on": "failed", "url": "%s/hidden"},
		{"on": "failed", "url": "secret://none"}, {"on": "failed", "command": ["sh", "-c", "echo no mail >&2; exit 4"]}]`, moved.url, down.url))
	r := b.Run("notify", "test").WantExit(1).Want("receivers.0.error", "it answered 302 Found").Want("receivers.3.error", "exit status 4: no mail")
	b.wantIn(r.Get("receivers.2.error"), "secrets/none")
	if shown := set.Stdout + r.Stdout + r.Stderr + b.OK("config", "get", "notify").Stdout; r.Get("receivers.1.error") == "" || strings.Contains(shown, "hidden") || b.Exists(e2e.DataDir) {
		t.Errorf("akm made a journal, or printed %s", shown)
	}
}

func TestNotifyOnASharedJournalTellsTheReceiversOfTheMachineThatDrove(t *testing.T) {
	t.Parallel()
	url := clustertest.Single(t, clustertest.JetStream).URL()
	ann, bob := machine(t, url, "REPLICAS", "1"), machine(t, url, "REPLICAS", "1")
	anns, bobs := ann.notified(), bob.notified()
	anns.status.Store(http.StatusServiceUnavailable)
	ann.workflow("", "ask, approval: {}")
	id := ann.Run("workflow", "run", "flow.md").WantExit(3).Get("run.id")
	ann.WaitFor("a try", func() bool { return anns.requests.Load() > 0 })
	bob.OK("workflow", "approve", id, "ask")
	bobs.wantOnly("completed")
	anns.status.Store(0)
	anns.wantOnly("waiting ask approval")
}
