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

// tab is a page in headless Chromium. Its test fails on any message in the console.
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
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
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
			t.Errorf("in the console: %s: %s (%s)", m.Type, m.Text, m.URL)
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
	b.do(chromedp.Click(chromedp.CSS("#graph summary")), chromedp.SendKeys(chromedp.CSS("#ask-ask textarea"), "Looks "))
	s.Write("linted", "")
	b.await(`document.querySelector("#step-lint").dataset.state === "completed"`)
	b.await(`window.marked && !document.querySelector("#graph").open`)

	// The update has left the focus and the typing where they were.
	b.do(chromedp.KeyEvent("right\t\r"))
	b.awaitText("#heading .state", "completed")
	b.visit(run + "/steps/ask")
	b.awaitText("#text-output", "Looks right")
	s.OK("workflow", "status", idOf(run)).Want("run.status", "completed")
}

func TestBrowserSendsTheCookieToNoOtherPort(t *testing.T) {
	b := openTab(t, serve(t, e2e.New(t)))
	b.awaitText("main", "No runs yet")
	b.do(chromedp.Navigate(cookieEcho(t)))
	b.awaitText("body", "cookies: []")
}

func TestBrowserFollowsALogAndCancels(t *testing.T) {
	s := serve(t, e2e.New(t))
	b := openTab(t, s)
	run := s.detach(flow(s.Sandbox, "talk", "talk, "+shell("seq 100; "+until("more")+"; seq 101 200; echo '"+markup+"'; "+until("never"))))
	b.visit(run + "/steps/talk")
	b.awaitText(".log", "100")
	b.mark()
	s.Write("more", "")
	b.awaitText(".log", "200\n"+markup)
	b.await(`window.marked && !document.querySelector("#planted")`)
	b.await(`(log => log.scrollTop > 0 && log.scrollTop + log.clientHeight > log.scrollHeight - 2)(document.querySelector(".log"))`)

	b.visit(run)
	b.do(chromedp.Click(chromedp.CSS("#cancel")), chromedp.Click(chromedp.CSS("#confirm .danger")))
	b.awaitText("#heading .state", "cancelled")
}

func TestBrowserFitsEveryPageOnAPhoneAndShowsTextAsText(t *testing.T) {
	s := serve(t, e2e.New(t))
	first, second := markupRuns(t, s)
	b := openTab(t, s)
	b.do(chromedp.EmulateViewport(360, 700))
	for _, path := range append(markupPages(first, second), "/", "/schedules") {
		b.visit(path)
		if !strings.HasPrefix(path, "/diff") {
			b.awaitText("#link", "Live")
		}
		b.await(`!document.querySelector("#planted") && document.documentElement.scrollWidth <= innerWidth`)
	}
}
