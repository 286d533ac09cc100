//go:build browser

package web_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"akm/test/e2e"
)

// tab is a page in headless Chromium. Its test fails on any warning or error in the console, but for a refused token or form.
type tab struct {
	*served
	ctx context.Context
}

func openTab(t *testing.T, s *served) tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("this test needs chromium on PATH: %v", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*e2e.Patience)
	t.Cleanup(cancel)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1240, 900), chromedp.StartTimeout(e2e.Patience),
		chromedp.IgnoreCertErrors, chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := tab{s, ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() { closeTab(); listening.Wait() })
	b.do()
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type != "debug" && !strings.Contains(m.Text, "status of 401") && !strings.Contains(m.Text, "status of 422") {
				t.Errorf("in the console: %s: %s (%s)", m.Type, m.Text, m.URL)
			}
		}
	})
	b.visit("/")
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.tb.Fatal(err)
	}
}

func (b tab) visit(path string) {
	b.tb.Helper()
	path, query, _ := strings.Cut(path, "?")
	b.do(chromedp.Navigate(b.base + path + "?token=" + b.token + "&" + query))
}

// await waits until a JavaScript expression is true. One that throws is not, yet.
func (b tab) await(expression string) {
	b.tb.Helper()
	b.WaitFor(expression, func() bool {
		ctx, cancel := context.WithTimeout(b.ctx, 10*time.Second)
		defer cancel()
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return holds && err == nil
	})
}

func (b tab) awaitText(selector, text string) {
	b.tb.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q).textContent.includes(%q)", selector, text))
}

// press clicks a button or a link once it takes clicks.
func (b tab) press(selector string) {
	b.tb.Helper()
	b.await(fmt.Sprintf("document.readyState === 'complete' && getComputedStyle(document.querySelector(%q)).pointerEvents !== 'none'", selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) fill(selector, text string) {
	b.tb.Helper()
	b.await(fmt.Sprintf("document.readyState === 'complete' && document.querySelector(%q)", selector))
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// mark leaves a variable that a reload would lose.
func (b tab) mark() { b.await("window.marked = true") }

func TestBrowserFollowsARunAndApprovesByKeyboard(t *testing.T) {
	s := serve(t, e2e.New(t))
	b := openTab(t, s)
	b.await(`location.search === "" && document.cookie === ""`)
	b.awaitText("main", "No runs yet")
	run := s.detach(flow(s.Sandbox, "ship",
		"build, "+shell(until("built")), "lint, needs: [], "+shell(until("linted")), "ask, needs: [build], approval: {}", "ship, needs: [ask, lint], "+shell("true")))
	b.do(chromedp.Click(chromedp.CSS(".runs .name a")))
	b.await(`document.querySelector("#step-build").dataset.state === "running"`)
	b.mark()

	s.Write("built", "")
	b.await(`document.querySelector("#step-build").dataset.state === "completed" && document.querySelector(".across .node.good")`)
	b.do(chromedp.Click(chromedp.CSS("#graph summary")), chromedp.SendKeys(chromedp.CSS("#ask-ask-1 textarea"), "Looks "))
	s.Write("linted", "")
	b.await(`document.querySelector("#step-lint").dataset.state === "completed"`)
	b.await(`window.marked && !document.querySelector("#graph").open`)

	// The update has left the focus and the typing where they were.
	b.do(chromedp.KeyEvent("right\t\r"))
	b.awaitText("#heading .state", "completed")
	b.visit(run + "/steps/ask")
	b.awaitText("#answers", "Looks right")
	s.OK("workflow", "status", idOf(run)).Want("run.status", "completed")
}

func TestBrowserSendsTheCookieToNoOtherPort(t *testing.T) {
	b := openTab(t, serve(t, e2e.New(t)))
	b.awaitText("main", "No runs yet")
	b.do(chromedp.Navigate(cookieEcho(t)))
	b.awaitText("body", "cookies: []")
}

func TestBrowserFollowsALogAndHoldsItForItsReader(t *testing.T) {
	s := serve(t, e2e.New(t))
	b := openTab(t, s)
	run := s.detach(flow(s.Sandbox, "talk", "talk, "+shell("seq 100; "+until("more")+"; seq 101 20000; echo '"+markup+"'; "+until("most")+"; seq 20001 30000")))
	b.visit(run + "/steps/talk")
	b.awaitText(".log", "100")
	b.mark()
	s.Write("more", "")
	b.awaitText(".log", "20000\n"+markup)
	b.await(`window.marked && !document.querySelector("#planted")`)
	b.await(`(window.log = document.querySelector(".log")).scrollTop > 0 && log.scrollTop + log.clientHeight > log.scrollHeight - 2`)

	b.await(`(log.scrollTop = 500, window.read = log.textContent)`)
	s.Write("most", "")
	b.awaitText("#heading .state", "completed")
	b.await(`log.isConnected && log.scrollTop === 500 && log.textContent === read && main.classList.contains("holding")`)
	b.await(`log.scrollTop = log.scrollHeight`)
	b.awaitText(".log", "29999\n30000")
}

func TestBrowserShowsACancelsProgress(t *testing.T) {
	s := serve(t, e2e.New(t))
	b := openTab(t, s)
	b.visit(slowToStop(s))
	b.press("#cancel")
	b.press("#confirm .danger")
	b.awaitText("#stopping", "Cancelling")
	s.Write("tidy", "")
	b.awaitText("#heading .state", "cancelled")
}

func TestBrowserFitsEveryPageOnAPhoneAndShowsTextAsText(t *testing.T) {
	s := serve(t, e2e.New(t))
	first, second := markupRuns(t, s)
	b := openTab(t, s)
	b.do(chromedp.EmulateViewport(360, 700))
	paths := append(markupPages(first, second), "/", "/schedules", "/workflows", "/start?ref=workflows/marked", first+"/fork", nestedRun(s), failingItems(s), planToApprove(s))
	for _, path := range paths {
		b.visit(path)
		b.await(`!("live" in main.dataset) || link.textContent === "Live"`)
		b.await(`!document.querySelector("#planted") && document.documentElement.scrollWidth <= innerWidth`)
	}
	b.visit(first + "/steps/each?attempt=2")
	b.await(`["small", "config.json"].every(text => [...document.querySelectorAll(".settings td")].some(td => td.innerText.includes(text) && td.checkVisibility()))`)
}

func TestBrowserFollowsTheRunningStepInTheGraph(t *testing.T) {
	s := serve(t, e2e.New(t))
	steps := []string{"first, " + shell(until("go"))}
	for i := range 12 {
		steps = append(steps, fmt.Sprintf("s%d, wait: {for: 1ms}", i))
	}
	b := openTab(t, s)
	b.visit(s.detach(flow(s.Sandbox, "long", append(steps, "last, "+shell(until("end")))...)))
	b.awaitText(".across .node.busy", "first")
	b.mark()
	s.Write("go", "")
	b.awaitText(".across .node.busy", "last")
	b.await(`window.marked && (canvas => canvas.scrollLeft > 0 && document.querySelector(".across .node.busy").getBoundingClientRect().right <= canvas.getBoundingClientRect().right)(document.querySelector(".canvas"))`)
	s.Write("end", "")
	b.awaitText("#heading .state", "completed")
}
