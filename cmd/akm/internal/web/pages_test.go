package web_test

import (
	"fmt"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// markup would show as an element wherever it were not escaped.
const markup = `"><u id=planted>x</u>`

// markupRuns makes two runs with markup in all that a person, a program or a model writes.
func markupRuns(tb testing.TB, s *served) (first, second string) {
	model := mockmodel.Start(tb, func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: fmt.Sprintf("reply %d %s", r.Index, markup), Model: "served" + markup}
	})
	s.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"engine": "mock"}, "engines": {"mock": {"kind": "llm", "model": "small",
		"endpoint": "%s/v1/chat/completions", "price": {"inputPerMTok": 1000, "outputPerMTok": 0}}}}`, model.URL))
	s.Write("agents/critic.md", "---\ndescription: Critic\n---\nBe strict. "+markup)
	s.Write("items.json", fmt.Sprintf("[%q]", markup))
	s.Write("workflows/marked.md", strings.ReplaceAll(`---
params: {note: {type: string}}
steps:
  - {id: list, output: {type: array}, unit: {exec: {command: [sh, -c, 'cat items.json; printf "\033[31m%s\033[0m" "$0" >&2', 'MARKUP']}}}
  - {id: each, map: {over: steps.list.output, unit: {agent: agents/critic}}}
  - {id: ask, inputs: [steps.each.output], approval: {}}
  - {id: fail, needs: [each], unit: {exec: {command: [sh, -c, 'cat items.json >&2; exit 3']}}}
---
# Title MARKUP
## list
List.
## each
Judge MARKUP
## ask
Agree? MARKUP
## fail
Fail.
`, "MARKUP", markup))
	s.OK("bundle", "add", ".", "--name", "here")
	return s.run("workflows/marked", "--note", "one"+markup), s.run("workflows/marked", "--new", "--note", "two"+markup)
}

// markupPages are the pages that show the markup of those runs.
func markupPages(first, second string) []string {
	return []string{
		first, first + "/steps/list", first + "/steps/each", first + "/steps/each?attempt=2", first + "/steps/ask", first + "/steps/fail",
		"/diff?run=" + idOf(first) + "&run=" + idOf(second),
	}
}

func TestPagesExplainARunAndKeepItsTextAsText(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	s.get("/").says("No runs yet", "akm workflow run")
	s.get("/schedules").says("No schedule is enabled")
	s.get("/diff").says("Give two ids")
	first, second := markupRuns(t, s)

	for _, path := range append(markupPages(first, second), "/", "/?q=%22%3E%3Cu+id%3Dplanted%3E&ref=%3Cu+id%3Dplanted%3E") {
		page := s.get(path).says("<u id=planted>")
		if strings.Contains(page.body, "<u ") || strings.Contains(page.body, "\x1b") {
			t.Errorf("%s has markup or a control sequence from the run:\n%s", path, page.body)
		}
		if policy := page.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'; script-src 'self';") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
	for path, want := range map[string]string{
		first + "/steps/each?attempt=2&text=output": "reply 0 " + markup, first + "/attempts/1/log": "\x1b[31m" + markup,
	} {
		text := s.get(path)
		if !strings.Contains(text.body, want) || text.header.Get("Content-Type") != "text/plain; charset=utf-8" || text.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s is %q, with %v", path, text.body, text.header)
		}
	}

	s.get("/").says(idOf(first), idOf(second), "failed", "$0.1000")
	s.get("/?status=failed&kind=workflow&since=1h&q=" + strings.ToLower(idOf(first))).says(idOf(first)).lacks(idOf(second))
	s.get("/?status=completed").says("No run matches")
	s.get("/?kind=task").says("No run matches")
	s.get(first).says("Steps 2 of 4", "Cost $0.1000", "attempt #3 failed", "akm workflow resume "+idOf(first)).lacks("needs your approval")
	s.get(first+"/steps/each?attempt=2").says("item 0", "small, served as served", "Tokens 120", "Judge "+markup, "Be strict.", "config.json")
	s.get(first+"/steps/fail").says("Exit status 3", "non_zero_exit")
	s.get("/diff?run="+idOf(second)).says("First cause param note changed", idOf(first), "reply 0", "reply 1")
	s.get("/diff?run=" + idOf(first)).says("There is no earlier run")

	for path, want := range map[string]int{
		"/nowhere": 404, "/runs/nothing": 404, "/runs/00000000000000000000000000": 404, first + "/steps/none": 404, first + "?text=none": 404,
		"/?status=fine": 400, "/?page=0": 400, first + "?page=99999999999999999999": 400, first + "/steps/list?attempt=2": 400,
		first + "/steps/list?attempt=99": 400, first + "/attempts/99/log": 400, "/diff?run=%3Cu+id%3Dplanted%3E": 404,
	} {
		if page := s.request(want, "GET", path, ""); strings.Contains(page.body, "<u ") {
			t.Errorf("%s has markup from its address", path)
		}
	}
}

// bigMap writes a map over n numbers, of which those that end in 77 fail.
func bigMap(box *e2e.Sandbox, n int) string {
	return flow(box, "big",
		"list, output: {type: array}, "+shell(fmt.Sprintf("echo [$(seq -s, %d)]", n)),
		`each, map: {over: steps.list.output, concurrency: 8, unit: {on_error: continue, exec: {command: [sh, -c, 'case $AKM_ITEM in *77) exit 3; esac']}}}`)
}

func TestLargeMapsAndOutputsComeInParts(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	each := s.run(bigMap(s.Sandbox, 120)) + "/steps/each"
	s.get(each).says("all 120 failed 1 completed 119", "99 100 completed", "Page 1 of 2").lacks("100 101")
	s.get(each + "?page=2").says("100 101 completed").lacks("99 100")
	s.get(each + "?status=failed").says("76 77 failed non_zero_exit").lacks("77 78")

	run := s.run(flow(s.Sandbox, "loud", "print, "+shell("seq 100000")))
	page := s.get(run+"/steps/print").says("its last lines", "99999 100000", "the first 32 of 576 KiB").lacks(" 50000 ")
	if len(page.body) > 80<<10 {
		t.Errorf("the page has %d bytes", len(page.body))
	}
	for _, path := range []string{"/attempts/1/log", "/steps/print?text=output"} {
		if lines := len(strings.Fields(s.get(run + path).body)); lines != 100000 {
			t.Errorf("%s has %d lines", path, lines)
		}
	}
}

func TestTheTimelineShowsARetryAndACrash(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	driver := s.Start("workflow", "run", flow(s.Sandbox, "rough",
		`flaky, unit: {retry: {max: 1, on: [non_zero_exit], backoff: 50ms}, exec: {command: [sh, -c, '[ -e tried ] || { touch tried; echo early; exit 1; }; echo late']}}`,
		"slow, "+shell("touch began; "+until("go"))))
	s.WaitForFile("began")
	run := "/runs/" + s.OK("workflow", "list").Get("runs.0.id")
	s.Kill(driver.PID())
	driver.Wait()
	s.get(run).says("interrupted", "akm workflow resume").lacks("another took over")
	s.Write("go", "")
	s.OK("workflow", "resume", idOf(run))
	s.get(run).says("flaky attempt #1 failed", "to retry", "was lost; another took over")
	s.get(run+"/steps/flaky").says("#1 failed non_zero_exit", "#2 completed", "Log Plain text late Output")
	s.get(run + "/steps/flaky?attempt=1").says("Log Plain text early")
}

func TestSchedulesShowNextTimesFiringsAndFaults(t *testing.T) {
	t.Parallel()
	box := e2e.New(t)
	box.Write("tasks/leap.yml", "version: 4\nrun: echo done\nschedule: '7 3 29 2 *'\n")
	box.OK("bundle", "add", ".", "--name", "here")
	box.OK("task", "enable", "leap")
	box.OK("task", "run", "leap")
	s := serve(t, box)
	s.waitForWords("/schedules", "7 3 29 2 *")
	s.get("/schedules").says("Feb 29", "03:07:00", "tasks/leap completed started by hand")
	box.Write("tasks/leap.yml", "version: 4\nrun: echo done\nschedule: never\n")
	s.waitForWords("/schedules?ref=here//tasks/leap", "leap.yml:3")
}

func TestSchedulesExplainAFailureAndABrokenConfigAndGoBackPastThirtyFirings(t *testing.T) {
	t.Parallel()
	box := e2e.New(t)
	box.Write("tasks/leap.yml", "version: 4\nrun: test -e mended || { echo the disk is full >&2; exit 1; }\nschedule: '7 3 29 2 *'\n")
	box.OK("bundle", "add", ".", "--name", "here")
	box.OK("task", "enable", "leap")
	box.Run("task", "run", "leap").WantExit(1)
	box.Write("mended", "")
	for range 30 {
		box.OK("task", "run", "leap")
	}
	box.Write(e2e.ConfigFile, "{")
	s := serve(t, box)
	s.expected = "the config is invalid"
	page := s.get("/schedules").says("The config does not load", "config.json").lacks("No schedule is enabled").lacks("the disk is full")
	s.get(page.link("Next")).says("tasks/leap failed", "the disk is full").lacks("completed")
}

func TestARunThatIsPrunedLeavesThePage(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "old", "only, "+shell("true")))
	s.get(run).says("completed")
	s.WaitFor("the run to be old enough", func() bool {
		s.OK("journal", "prune", "--older-than", "1s", "--yes")
		return !strings.Contains(s.get("/").words(), idOf(run))
	})
	s.request(404, "GET", run, "").says("no run has the id")
}
