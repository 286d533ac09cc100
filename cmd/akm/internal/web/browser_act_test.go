//go:build browser

package web_test

import (
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"akm/test/clustertest"
	"akm/test/e2e"
)

func TestBrowserApprovesOnceOnADoubleClick(t *testing.T) {
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "twice", "first, approval: {}", "second, approval: {}"))
	b := openTab(t, s)
	b.visit(run)
	b.press("#ask-first-1 .primary")
	b.await(`document.readyState === "complete" && (window.button = document.querySelector("#ask-second-1 .primary"))`)

	// However slow the machine is, the pointer must pass through a button that has just appeared.
	b.await(`(button.style.animationDuration = "1000s", (box => document.elementFromPoint(box.x + 9, box.y + 9))(button.getBoundingClientRect()) !== button)`)
	b.await(`(button.style.animationDuration = "0s", (box => document.elementFromPoint(box.x + 9, box.y + 9))(button.getBoundingClientRect()) === button)`)
	// A click that the browser counts as the second is dropped even after that.
	b.await(`(button.dispatchEvent(new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true})), !button.form.ariaBusy)`)
	s.get(run).says("second needs your approval")

	b.fill("#ask-second-1 textarea", "Not yet")
	b.press("#ask-second-1 .danger")
	b.awaitText("#heading .state", "rejected")
	b.press("#standing .primary")
	b.awaitText("#ask-second-2 .answers", "Not yet")
}

func TestBrowserStartsResumesSignalsAndForks(t *testing.T) {
	box := e2e.New(t)
	releaseFlow(box)
	b := openTab(t, serve(t, box))
	b.press(`nav a[href$="/workflows"]`)
	b.press(`.workflows a[href$="release"]`)
	b.fill(`[name="param.version"]`, "1.4")
	b.fill(`[name="param.channel"]`, "stable")
	b.fill(`[name="param.copies"]`, "2x")
	b.press(".sheet .primary")
	b.awaitText("#problem", "copies must be a whole number")
	b.await(`document.querySelector('[name="param.copies"]').value = "2"`)
	b.press(".sheet .primary")
	b.awaitText("#standing", "failed at step test")
	b.awaitText("#params", "channelstablecopies2")

	box.Write("mended", "")
	b.press("#standing .primary")
	b.fill("#signal-deployed-1 textarea", `{"url": "here"}`)
	b.press("#signal-deployed-1 button")
	b.awaitText("#heading .state", "completed")

	b.press("#fork")
	b.fill(`[name="from"]`, "test")
	b.press(`[name="preview"]`)
	b.awaitText("#preview", "testruns")
	b.press(".sheet .primary")
	b.awaitText("#facts", "Forked from")
	b.awaitText("#step-build", "reused")
	b.press("#step-build .name a")
	b.press("#reused a")
	b.awaitText("#heading", "build, attempt #1")

	b.visit("/")
	b.fill(`[name="q"]`, "channel=stable\r")
	b.await(`location.search.includes("channel") && document.querySelectorAll(".runs .params").length === 2`)
}

func TestBrowserFollowsAnAgentsTurnsAndShowsItsPatch(t *testing.T) {
	s, run := agentRun(t, e2e.New(t))
	b := openTab(t, s)
	b.visit(run + "/steps/edit")
	b.awaitText(".turns .said", "I will edit <b>the notes</b>.")
	b.awaitText(".turns .call", "→ Bash sed -i")
	b.mark()
	s.Write("~/go", "")
	b.awaitText(".turns .result", "1 line changed")
	b.awaitText("#text-changes .added", "+three")
	b.await("window.marked")
	b.visit(run)
	b.awaitText("#ask-ask-1 .removed", "-two")
}

func TestBrowserShowsWhatOutlivedADriver(t *testing.T) {
	s := serve(t, e2e.New(t))
	b := openTab(t, s)
	b.visit(orphanedRun(s))
	b.awaitText("#step-solo", "still running with no driver")
	for _, file := range []string{"solo", "item1", "item2"} {
		s.Write(file, "")
	}
	b.awaitText("#step-each", "2 completed with no driver")
	b.await(`document.querySelector("#step-solo .bars .good") && !document.querySelector(".bars :is(.lost, .busy)")`)
	b.press("#standing .primary")
	b.awaitText("#heading .state", "completed")
}

func TestBrowserTakesAPastedTokenBehindATLSProxy(t *testing.T) {
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "ship", "ask, approval: {}"))
	b := openTab(t, s)
	b.do(chromedp.Navigate(tlsProxy(t, s).URL + "/?status=waiting"))
	b.fill(`[name="token"]`, s.token+" \r")
	b.await(`location.protocol === "https:" && location.search === "?status=waiting" && link.textContent === "Live"`)
	b.press(".runs .name a")
	b.press("#ask-ask-1 .primary")
	b.awaitText("#heading .state", "completed")
	s.OK("workflow", "status", idOf(run)).Want("run.status", "completed")
}

func TestBrowserFollowsAndAnswersARunOnACluster(t *testing.T) {
	t.Setenv("AKM_TEST_CLUSTER", "1")
	url := clustertest.Start(t).URL()
	machine := func() *e2e.Sandbox {
		box := e2e.New(t)
		box.Setenv("AKM_JOURNAL_URL", url)
		return box
	}
	author, lab, s := machine(), machine(), serve(t, machine())
	b := openTab(t, s)
	driver := author.Start("workflow", "run", flow(author, "train",
		"train, unit: {queue: gpu, exec: {command: [sh, -c, 'echo epoch $((0+1)); "+until("go")+"']}}", "ask, approval: {}"))
	b.awaitText(".runs", "for a worker on queue gpu")
	b.press(".runs .name a")
	b.awaitText("#worker-train", "akm worker --queue gpu")
	worker := lab.Start("worker", "--queue", "gpu")
	b.await(`document.querySelector("#step-train").dataset.state === "running"`)
	b.press("#step-train .name a")
	b.awaitText(".log", "epoch 1")
	b.press("#crumbs a:nth-of-type(2)")
	lab.Write("go", "")
	driver.Wait().WantExit(3)
	b.press("#ask-ask-1 .primary")
	b.awaitText("#heading .state", "completed")
	worker.Signal(syscall.SIGTERM)
	worker.Wait().WantExit(0)
}
