//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"akm/internal/diag"
	"akm/test/e2e"
)

func scheduledShellTask(cron string) string {
	return fmt.Sprintf("version: 4\nrun: \"true\"\nschedule: %q\n", cron)
}

// withRows returns a sandbox whose working bundle has daily tasks with rows.
func withRows(t *testing.T, ids ...string) *e2e.Sandbox {
	t.Helper()
	t.Parallel()
	s := e2e.New(t)
	for _, id := range ids {
		s.OK("task", "add", id, "--schedule", "@daily", "--command", "true").Want("sync.installed", `["`+id+`"]`)
	}
	return s
}

func wantRowText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// fireRow runs a row as cron would: through sh, with a bare environment.
func fireRow(s *e2e.Sandbox, id string) e2e.Result {
	row := regexp.MustCompile(id + ` BEGIN .*\n(?:\S+ ){5}(.*)`).FindStringSubmatch(s.Read("~/crontab"))[1]
	cmd := s.Command()
	cmd.Path, cmd.Args, cmd.Env = "/bin/sh", []string{"sh", "-c", strings.ReplaceAll(row, `\%`, "%")}, []string{"PATH=/usr/bin:/bin", "HOME=" + s.Home}
	return s.StartCommand(cmd).Wait()
}

func TestARowRunsWithTheRecordedPathAndSettings(t *testing.T) {
	s := withRows(t)
	claude := s.Program("claude", "#!/bin/sh\ncat >\"$HOME/prompt\"\necho '{\"type\":\"result\",\"result\":\"hi\"}'\n")
	s.Write("~/my tools/README", "")
	if err := os.Rename(claude, s.Path("~/my tools/claude")); err != nil {
		t.Fatal(err)
	}
	s.Write("50% off/tasks/ask.yml", `version: 4
uses: akm/command
with: {content: Say hello.}
engine: claude
inputs: {note: {type: string}, n: {type: integer}, param: {}}
schedule: [{cron: "* * * * *", inputs: {note: "it's 100% $(true)", n: -1, param: a=b}}]
`)
	s.Setenv("PATH", s.Path("~/my tools")+":"+s.Bin+":/usr/bin:/bin")
	s.Setenv("AKM_BUNDLE_DIR", "50% off")
	s.Setenv("AKM_LLM_API_KEY", "not-for-the-crontab")
	wantRowText(t, s.OK("task", "enable", "ask").Get("sync.warnings"), "AKM_LLM_API_KEY")
	if strings.Contains(s.Read("~/crontab"), "not-for-the-crontab") {
		t.Error("a credential was recorded")
	}
	if r := fireRow(s, "ask"); r.Exit != 0 {
		t.Fatalf("%s\n%s", r, s.Read("~/.local/state/akm/scheduler-logs/ask.log"))
	}
	wantRowText(t, s.Read("~/prompt"), "Say hello.", "it's 100% $(true)", `"param":"a=b"`)
}

func TestAYAMLWorkflowsRowRunsItInItsBundle(t *testing.T) {
	s := withRows(t)
	s.Write("~/akm/tasks/tick.yml", "on: {schedule: [{cron: '* * * * *'}]}\njobs: {a: {runs-on: self-hosted, steps: [{run: touch ticked}]}}\n")
	id := s.OK("task", "enable", "tick").Want("ref", "stash//workflows/tick").Get("sync.installed.0")
	wantRowText(t, s.Read("~/crontab"), "workflow run stash//workflows/tick --scheduled")
	if r := fireRow(s, id); r.Exit != 0 || !s.Exists("~/akm/ticked") {
		t.Fatalf("%s\n%s", r, s.Read("~/.local/state/akm/scheduler-logs/"+id+".log"))
	}
}

func TestAnEditedScheduleReplacesItsRowAndASecondSyncWritesNothing(t *testing.T) {
	s := withRows(t, "a", "b")
	before := s.Read("~/crontab")
	s.Write("~/akm/tasks/a.yml", scheduledShellTask("5 4 * * mon"))
	s.OK("task", "doctor").Want("bindings.id=a.status", "outdated").Want("remediation", `["akm task sync"]`)
	s.OK("task", "sync").Want("updated", `["a"]`).Want("unchanged", `["b"]`)
	if got := s.Read("~/crontab"); got != strings.Replace(before, "\n0 0 * * * ", "\n5 4 * * 1 ", 1) {
		t.Errorf("the table is now:\n%s", got)
	}
	s.Program("crontab", "#!/bin/sh\n[ \"$1\" = -l ] && cat ~/crontab\n")
	s.OK("task", "sync").Want("unchanged", `["a","b"]`)
}

func TestOlderRowsAreReportedAndBlockNothing(t *testing.T) {
	s := withRows(t)
	const older = "MAILTO=me\n# akm:task a BEGIN\n0 2 * * * /opt/akm tasks run a\n# akm:task a END\n" +
		"# akm:task off BEGIN\n# akm:disabled 0 2 * * * /opt/akm tasks run off\n# akm:task off END\n"
	s.Write("~/crontab", older)
	for _, id := range []string{"a", "b", "off"} {
		s.Write("~/akm/tasks/"+id+".yml", scheduledShellTask("@daily"))
	}
	s.OK("task", "sync", "--dry-run").Want("adds", `["a"]`)
	if s.Exists(e2e.ConfigFile) || s.Read("~/crontab") != older {
		t.Error("a dry run wrote")
	}
	r := s.OK("task", "enable", "b").Want("sync.installed", `["a","b"]`)
	wantRowText(t, r.Get("sync.warnings"), "crontab line 3", "crontab line 6")
	wantRowText(t, s.OK("task", "doctor").Get("warnings"), "stash//tasks/a is enabled here too")
	s.OK("task", "disable", "a").Want("changed", "true")
	s.OK("task", "disable", "b")
	s.OK("task", "disable", "b").Want("changed", "false")
	if got := s.Read("~/crontab"); got != older {
		t.Errorf("the table is now:\n%s", got)
	}
}

func TestABadFileKeepsItsRowAndStopsNoOther(t *testing.T) {
	s := withRows(t, "bad", "deleted", "good")
	s.Write("~/akm/tasks/bad.yml", "version: 4\nrun: [\n")
	s.Write("~/akm/tasks/good.yml", scheduledShellTask("@hourly"))
	s.Write("~/akm/tasks/manual.yml", "version: 4\nrun: make\n")
	if err := os.Remove(s.Path("~/akm/tasks/deleted.yml")); err != nil {
		t.Fatal(err)
	}
	s.Run("task", "sync", "--dry-run").WantExit(1).Want("hasRemovals", "true")
	s.Run("task", "sync").WantExit(1).Want("failures.0.ref", "stash//tasks/bad").Want("updated", `["good"]`).
		Want("removed", `["deleted"]`).Want("skipped.0.reason", "no schedule")
	s.Run("task", "enable", "manual").WantExit(2)
	s.OK("task", "disable", "bad").Want("sync.removed", `["bad"]`)
	s.OK("task", "disable", "deleted").Want("changed", "true")
}

func TestAPolicyThatNamesNoTaskIsReported(t *testing.T) {
	s := withRows(t, "backup")
	s.OK("config", "set", "scheduler.policies", `{"tasks/backup": {"overlap": "allow"}, "bakup": {"catchUp": "none"}}`)
	wantRowText(t, s.OK("task", "doctor").Want("warnings.#", "1").Get("warnings.0"), `"bakup"`)
}

func TestAnUnreadableCrontabIsNeverWritten(t *testing.T) {
	s := withRows(t, "a")
	config := s.Read(e2e.ConfigFile)
	s.Write("~/akm/tasks/a.yml", scheduledShellTask("@hourly"))
	s.Program("crontab", "#!/bin/sh\n[ \"$1\" = -l ] || touch ~/written\necho 'crontabs/me: Permission denied' >&2; exit 1\n")
	for _, args := range []string{"sync", "disable a", "prune --yes", "add b --schedule @daily --command true"} {
		wantRowText(t, s.Run(strings.Fields("task "+args)...).WantError(diag.SchedulerFailed).Stderr, "Permission denied")
	}
	if s.Exists("~/written") || s.Exists("~/akm/tasks/b.yml") || s.Read(e2e.ConfigFile) != config {
		t.Error("something was written")
	}
}

func TestWithoutCronTasksAreStillEnabledForServe(t *testing.T) {
	s := withRows(t)
	s.Setenv("PATH", s.Dir)
	added := s.OK("task", "add", "a", "--schedule", "CRON_TZ=Asia/Tokyo @daily", "--command", "true").Want("sync.failures", "[]")
	wantRowText(t, added.Get("sync.warnings"), "akm serve")
	wantRowText(t, s.Read(e2e.ConfigFile), "stash//tasks/a")
	wantRowText(t, s.Run("task", "sync").WantError(diag.SchedulerFailed).Stderr, "akm serve")
}

func TestAScheduleWithAZoneLosesItsRowAndPointsToServe(t *testing.T) {
	s := withRows(t, "a")
	s.Write("~/akm/tasks/a.yml", scheduledShellTask("CRON_TZ=Asia/Tokyo @daily"))
	wantRowText(t, s.Run("task", "sync").WantExit(1).Want("removed", `["a"]`).Get("failures.0.reason"), "Asia/Tokyo", "akm serve")
	s.OK("task", "enable", "a")
}

func TestAnIDIsScheduledFromOneBundleAndPrunedWithIt(t *testing.T) {
	s := withRows(t, "b")
	s.Write("ops/tasks/a.yml", scheduledShellTask("@daily"))
	s.OK("bundle", "add", "ops")
	s.OK("task", "enable", "a", "--bundle", "ops")
	s.Write("~/akm/tasks/a.yml", scheduledShellTask("@hourly"))
	wantRowText(t, s.Run("task", "enable", "stash//tasks/a").WantExit(1).Get("sync.failures"), "already scheduled from "+s.Path("ops"))
	s.OK("task", "prune").Want("preview", "[]")
	if err := os.RemoveAll(s.Path("ops")); err != nil {
		t.Fatal(err)
	}
	s.Run("task", "prune").WantExit(1).Want("preview.0.ref", "ops//tasks/a")
	s.Run("task", "prune", "--yes", "--id", "b").WantError(diag.InvalidFlagValue)
	s.OK("task", "prune", "--yes").Want("removed", `["a"]`)
	s.OK("task", "sync").Want("installed", `["a"]`).Want("unchanged", `["b"]`)
}

func TestSyncLeavesTheRowsOfAnotherConfigOrWorkingBundle(t *testing.T) {
	s := withRows(t, "a")
	s.Setenv("AKM_BUNDLE_DIR", s.Dir)
	s.OK("task", "sync").Want("removed", "[]")
	s.Setenv("AKM_CONFIG_DIR", s.Path("config"))
	s.OK("task", "sync").Want("removed", "[]")
	s.OK("task", "doctor").Want("bindings.0.status", "kept")
}

func TestRowsKeepTheirProgramUntilRebound(t *testing.T) {
	s := withRows(t, "a")
	program := s.OK("task", "doctor").Get("caller")
	s.Write("~/crontab", strings.ReplaceAll(s.Read("~/crontab"), program, "/gone/akm"))
	wantRowText(t, s.OK("task", "sync").Want("unchanged", `["a"]`).Get("warnings"), "--rebind")
	s.OK("task", "doctor").Want("bindings.0.status", "program-missing")
	s.OK("task", "sync", "--rebind").Want("updated", `["a"]`)
	s.OK("task", "doctor").Want("bindings.0.status", "ok")
}

func TestCommandsThatWriteRowsShareALock(t *testing.T) {
	s := withRows(t, "a")
	lock := flock.New(s.Path("~/.local/state/akm/scheduler.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	var waiting []*e2e.Running
	for _, args := range []string{"task sync", "task disable a", "task prune --yes", "task add b --schedule @daily --command true", "migrate apply"} {
		waiting = append(waiting, s.Start(strings.Fields(args)...))
	}
	s.OK("task", "doctor")
	for _, command := range waiting {
		command.Wait().WantError(diag.Contended)
	}
}

func TestAddWritesASoundTaskOrNothing(t *testing.T) {
	s := withRows(t, "a")
	s.Write("~/akm/workflows/digest.yml", "on: workflow_dispatch\njobs: {a: {steps: [{run: make}]}}\n")
	s.Write(e2e.ConfigFile, `{"scheduler": {"enabled": [{"kind": "task", "ref": "stash//tasks/a", "sourceId": "kept"}]}}`)
	add := func(args ...string) e2e.Result {
		return s.Run(append([]string{"task", "add", "--schedule", "@daily"}, args...)...)
	}
	add("b").WantError(diag.MissingArgument)
	add("../b", "--command", "true").WantError(diag.InvalidFlagValue)
	add("b", "--command", "true", "--prompt", "hi").WantError(diag.InvalidFlagValue)
	add("b", "--command", "true", "--bundle", "nope").WantError(diag.InvalidFlagValue)
	add("b", "--workflow", "nope").WantError(diag.AssetNotFound)
	add("b", "--workflow", "digest", "--params", "[1]").WantError(diag.InvalidFlagValue)
	add("b", "--workflow", "digest", "--params", `{"format": 1}`).WantError(diag.TaskSourceInvalid)
	add("a", "--command", "false").WantError(diag.AlreadyExists)
	add("b", "--workflow", "digest", "--params", `{"land": "no", "n": 2}`, "--tags", "x,y", "--timeout-ms", "0").WantExit(0).Want("target.ref", "workflows/digest")
	wantRowText(t, s.Read("~/akm/tasks/b.yml"), "tags: [x, \"y\"]", "timeout: 0", "type: string\n    default: \"no\"", "type: integer\n    default: 2")
	add("b", "--prompt", "hi", "--force", "--disabled").WantExit(0).Want("sync.removed", `["b"]`)
	wantRowText(t, s.Read(e2e.ConfigFile), `"sourceId": "kept"`)
}
