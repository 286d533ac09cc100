package resolver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEachSchedulingShapeGivesItsBindings(t *testing.T) {
	const (
		twice = "on:\n  schedule: [{cron: '0 1 * * *'}, {cron: '0 2 * * *'}]\n  workflow_dispatch:\n"
		jobs  = "jobs: {main: {runs-on: self-hosted, steps: [{run: date}]}}\n"
	)
	w := world{t, t.TempDir()}.with(
		"config.json", `{"bundles": {"b": {"path": "~/b"}}}`,
		"b/tasks/v3-akm.yml", "version: 3\nrun: date\nakm: {schedule: '@daily'}\n",
		"b/tasks/v3-on.yml", "version: 3\nrun: date\n"+twice,
		"b/tasks/v3-jobs.yml", "version: 3\n"+twice+jobs,
		"b/tasks/v3-manual.yml", "version: 3\nrun: date\non: {workflow_dispatch: {}}\n",
		"b/tasks/v4-text.yml", "version: 4\nrun: date\nschedule: '@hourly'\n",
		"b/tasks/v4-list.yml", "version: 4\nrun: date\ninputs: {n: {type: integer, default: 1}, s: {}}\n"+
			"schedule: [{cron: '0 3 * * *'}, {cron: '0 4 * * *', inputs: {s: x, n: 2}}]\n",
		"b/tasks/v4-manual.yml", "version: 4\nrun: date\n",
		"b/tasks/push.yml", "version: 3\nrun: date\n"+twice+"  push:\n",
		"b/tasks/push-jobs.yml", twice+"  push:\n"+jobs,
	)
	r := w.load("")
	all := r.Schedules()
	var got []string
	for _, b := range all.Bindings {
		got = append(got, fmt.Sprint(b.ID, " ", b.Kind, " ", b.Ref, " ", b.Cron, " ", b.Flags()))
	}
	// A hash is from: printf '["task","b//tasks/v3-on",1]' | sha256sum
	want := []string{
		"v3-akm task b//tasks/v3-akm @daily []",
		"v3-on task b//tasks/v3-on 0 1 * * * []",
		"task-404645079539aa0b18cfef45cd78fe37 task b//tasks/v3-on 0 2 * * * []",
		"v4-list task b//tasks/v4-list 0 3 * * * []",
		"task-54945479b7135d847389088644cd77bd task b//tasks/v4-list 0 4 * * * [{n 2 false false} {s x false false}]",
		"v4-text task b//tasks/v4-text @hourly []",
		"wf-c723946d62c508dddc875b8c614b21ad workflow b//workflows/v3-jobs 0 1 * * * []",
		"wf-d3796c644f2b5840f269391a7c84f291 workflow b//workflows/v3-jobs 0 2 * * * []",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the bindings are:\n%s", strings.Join(got, "\n"))
	}
	if got := fmt.Sprint(all.Unscheduled); got != "[b//tasks/v3-manual b//tasks/v4-manual]" {
		t.Errorf("unscheduled: %s", got)
	}
	if len(all.Failures) != 2 || !strings.Contains(all.Failures[0].Err.Error(), "push.yml:6:3") ||
		!strings.Contains(all.Failures[1].Err.Error(), "push-jobs.yml:4:3") {
		t.Errorf("failures: %v", all.Failures)
	}
	asset, err := r.LocateTask("v3-jobs", "", w.dir)
	w.must(err)
	if _, err := r.FreezeTask(asset, nil); err == nil || !strings.Contains(err.Error(), "is a workflow, not a task") {
		t.Errorf("a file with jobs, run as a task, gives %v", err)
	}
}
