package web_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"akm/test/e2e"
)

// orphanedRun kills the driver of a plain step and of two items. Each ends once there is a file of its name.
func orphanedRun(s *served) string {
	driver := s.Start("workflow", "run", flow(s.Sandbox, "orphans", "list, output: {type: array}, "+shell("echo [1,2]"),
		"solo, needs: [list], "+shell("touch began0; "+until("solo")+"; echo $((6*7)) made"),
		"each, needs: [list], map: {over: steps.list.output, concurrency: 2, "+shell("touch began$AKM_ITEM; "+until("item$AKM_ITEM"))+"}"))
	for _, file := range []string{"began0", "began1", "began2"} {
		s.WaitForFile(file)
	}
	s.Kill(driver.PID())
	driver.Wait()
	return "/runs/" + s.OK("workflow", "list").Get("runs.0.id")
}

func TestAttemptsThatOutliveTheirDriverAreToldAsTheyAre(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := orphanedRun(s)
	s.get(run).says("interrupted", "still running with no driver").lacks("lost with its worker")
	s.Write("solo", "")
	s.Write("item1", "")
	s.waitForWords(run, "1 completed, 1 still running")
	s.waitForWords(run+"/steps/solo", "a resume takes it")
	s.get(run + "/steps/solo").says("Output Plain text 42 made")
	s.get(run + "/steps/each").says("all 2 running 1 completed 1")
	s.OK("workflow", "show", idOf(run), "--step", "solo").Want("attempts.0.outcome", "completed")

	s.Kill(s.PIDs("__worker")...)
	s.waitForWords(run, "item 1 was lost with its worker")
	s.get(run + "/steps/each").says("all 2 interrupted 1 completed 1")
	if lost := strings.Count(s.get(run).body, "</a> item 1 was lost"); lost != 1 || strings.Contains(s.get(run).words(), "solo attempt") {
		t.Errorf("the lost attempts are told wrong: %s", s.get(run).words())
	}

	// Nothing runs, so nothing on a page may count on. The run lies stopped for that second.
	pages := func() string { return s.get(run).body + s.get(run+"/steps/each").body + s.get(run+"/steps/solo").body }
	before, stopped := pages(), time.Now()
	s.WaitFor("the clock's next second", func() bool { return time.Since(stopped) > 1100*time.Millisecond })
	if pages() != before {
		t.Error("the pages of a stopped run change with the time")
	}
	s.Write("item2", "")
	status := s.OK("workflow", "resume", idOf(run))
	wall := func(from, to string) time.Duration {
		a, _ := time.Parse(time.RFC3339, status.Get(from))
		b, _ := time.Parse(time.RFC3339, status.Get(to))
		return b.Sub(a)
	}
	whole := wall("run.createdAt", "run.completedAt")
	status = s.OK("workflow", "status", idOf(run))
	for _, c := range []struct {
		path, before string
		wall         time.Duration
	}{
		{run, "Duration", whole}, {"/", "just now", whole},
		{run + "/steps/each", "Took", wall("workflow.steps.id=each.startedAt", "workflow.steps.id=each.completedAt")},
	} {
		shown := regexp.MustCompile(c.before + ` (\S+)`).FindStringSubmatch(s.get(c.path).words())
		if took, err := time.ParseDuration(shown[1]); err != nil || took <= 0 || took > c.wall-time.Second {
			t.Errorf("%s gives %s, of %s with over a second stopped", c.path, shown[1], c.wall)
		}
	}
}

// failingItems has a retried step, a map that goes on after item 1, and one that items 1 and 3 fail.
func failingItems(s *served) string {
	const failOn = "exec: {command: [sh, -c, 'case $AKM_ITEM in *[%s]*) echo broke on $AKM_ITEM >&2; exit 3; esac']}"
	return s.run(flow(s.Sandbox, "items", "list, output: {type: array}, "+shell(`echo '["a","b","c","d"]'`),
		`flaky, unit: {retry: {max: 1, on: [non_zero_exit], backoff: 1ms}, exec: {command: [sh, -c, '[ -e tried ] || { touch tried; exit 1; }']}}`,
		"lax, needs: [flaky], map: {over: steps.list.output, unit: {on_error: continue, "+fmt.Sprintf(failOn, "b")+"}}",
		"strict, needs: [lax], map: {over: steps.list.output, fail_fast: false, unit: {"+fmt.Sprintf(failOn, "bd")+"}}"))
}

func TestEachFailureIsShownAndAnItemHasOneNumber(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := failingItems(s)
	page := s.get(run).says("strict, item 1 b non_zero_exit", "strict, item 3 d non_zero_exit", `broke on "d"`, "strict item 1 failed after", "strict item 3 failed after")
	page.says("lax completed with failures 3 of 4 items succeeded", "lax 1 of 4 failed", "The run went on after failures lax").lacks("4/4")
	s.get(run+"/steps/strict?status=failed").says("Took 1 b failed", "3 d failed")
	s.get(page.link("strict, item 3")).says("strict, item 3 failed", `broke on "d"`)
	s.get(run + "/steps/flaky?attempt=2").says("flaky, attempt #2 failed Its step is completed")
}

func TestTheGraphHasARoutesChoiceAndStepsGoByTheirNames(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	page := s.get(routedRun(s))
	if taken := regexp.MustCompile(`class="edges taken" d="(M[^"]*L[^"]*)"`).FindAllString(page.body, -1); len(taken) != 2 {
		t.Errorf("the graphs do not draw the route's way past the step that it left out: %q", taken)
	}
	run := namedRun(s)
	s.get(run).says("failed at step “Run the unit tests”", "Run the unit tests non_zero_exit", "Fetch the modules completed", "Run the unit tests attempt #2 failed")
	s.get("/").says("at Run the unit tests")
}

// routedRun takes a branch to a step that also needs the other branch.
func routedRun(s *served) string {
	return s.run(flow(s.Sandbox, "routed", "check, "+shell("echo pass"),
		"pick, route: {input: steps.check.output, when: [{match: pass, step: ship}], default: repair}",
		"repair, needs: [pick], "+shell("true"), "ship, needs: [pick, repair], "+shell("true")))
}

func namedRun(s *served) string {
	return s.run(s.Write("named.yml", `name: Checks
on: {workflow_dispatch: {}}
jobs:
  check:
    runs-on: [self-hosted]
    steps:
      - {name: Fetch the modules, run: 'true'}
      - {name: Run the unit tests, run: 'echo 2 tests failed >&2; exit 1'}
`))
}

func TestTheListKeepsLiveRunsFirstAndTellsStopsApart(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	ask := flow(s.Sandbox, "ask", "ask, approval: {}")
	rejected, cancelled, waiting := s.run(ask), s.run(ask, "--new"), s.run(ask, "--new")
	s.post(rejected+"/steps/ask/reject", "")
	s.post(cancelled+"/cancel", "")
	queued := s.detach(flow(s.Sandbox, "train", "train, unit: {queue: gpu, exec: {command: ['true']}}"))
	s.waitForWords("/?status=waiting", "at train, for a worker on queue gpu")
	s.get("/?status=running").says("No run matches")
	s.waitForWords("/?status=rejected", idOf(rejected))
	s.waitForWords("/?status=cancelled", idOf(cancelled))
	s.get("/?status=failed").says("No run matches")

	flow(s.Sandbox, "workflows/quick", "nap, wait: {for: 1ms}")
	s.OK("bundle", "add", ".", "--name", "here")
	for range 50 {
		s.post("/start?ref=workflows/quick", "")
	}
	s.WaitFor("the quick runs", func() bool { return !strings.Contains(s.get("/?status=active").words(), "quick") })
	s.get("/").says(idOf(queued), idOf(waiting), "at ask, for approval").lacks(idOf(rejected))
	if second := s.get("/?page=2").says(idOf(rejected), idOf(cancelled)).lacks(idOf(waiting)); strings.Count(second.body, `<tr id="run-`) != 4 {
		t.Errorf("the second page does not have the last 4 of 54 runs: %s", second.words())
	}
	s.post(waiting+"/steps/ask/approve", "")
	s.WaitFor("the approved run's end", func() bool { return !strings.Contains(s.get("/?status=active").words(), idOf(waiting)) })
	s.OK("workflow", "cancel", idOf(queued))
}

func TestAWaitsEndIsInTheZoneOfThePage(t *testing.T) {
	t.Parallel()
	box := e2e.New(t)
	box.Setenv("TZ", "Asia/Tokyo")
	s := serve(t, box)
	run := s.detach(flow(box, "later", "when, "+shell("echo 2099-01-31T09:00:00Z"), "nap, wait: {until: steps.when.output}"))
	s.waitForWords(run, "waiting until Jan 31 2099, 18:00:00")
	s.get(run).says("Times are in JST").lacks("09:00:00Z")
	s.get(run + "/steps/nap").says("waiting until Jan 31 2099, 18:00:00")
}
