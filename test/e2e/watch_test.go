package e2e_test

import (
	"regexp"
	"strings"
	"testing"

	"akm/internal/terminal"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

func (b bench) waitForScreen(r *e2e.Running, patterns ...string) {
	b.t.Helper()
	for _, pattern := range patterns {
		shown := regexp.MustCompile(pattern)
		b.WaitFor(pattern+" on the screen", func() bool { return shown.MatchString(terminal.Clean(r.Stdout())) })
	}
}

func TestTheDriverAndAWatcherShowTheSameLiveTree(t *testing.T) {
	b := newBench(t)
	b.Program("noisy", "#!/bin/sh\nprintf '\\033]0;title\\007\\033[2J\\033[35mcompiling\\033[0m \\302\\233x\\n'; exec work >/dev/null\n")
	b.model(mockmodel.Say("a thought"))
	b.workflow("", "think", "list, output: {type: array}, unit: {exec: {command: [echo, '[1,2,3]']}}",
		"each, map: {over: steps.list.output, concurrency: 3, unit: {exec: {command: [noisy]}}}", "last, "+working)
	b.Write("hold-each2", "")
	driver := b.StartOnTerminal("workflow", "run", "flow.md")
	b.WaitForFile("holding-each2")
	id := b.onlyRun()
	watcher, quitter := b.StartOnTerminal("workflow", "watch", id), b.StartOnTerminal("workflow", "watch", "flow.md")
	for _, r := range []*e2e.Running{driver, watcher, quitter} {
		b.waitForScreen(r, `✓ think .* \d+ tokens`, `each .*━─+ 2/3`, `└ 2 .*compiling`, `· last`, `running · .* 2/4 steps · \d+ tokens`)
	}
	quitter.Type("\x03")
	if screen := quitter.Wait().WantExit(130).Stdout; !strings.Contains(screen, "goes on") {
		t.Errorf("after Ctrl-C:\n%s", screen)
	}
	b.release("each2")
	for _, r := range []*e2e.Running{driver, watcher} {
		screen := r.Wait().WantExit(0).Stdout
		if !regexp.MustCompile(`(?s)✓ last.*output of last.*completed in.*akm workflow show ` + id + "\n$").MatchString(terminal.Clean(screen)) {
			t.Errorf("the screen ends:\n%s", screen[max(len(screen)-600, 0):])
		}
		for _, control := range []string{"\x1b]", "\a", "\x1b[2J", "\x1b[35m", "\u009b"} {
			if strings.Contains(screen, control) {
				t.Errorf("a step's %q reached the terminal", control)
			}
		}
	}
}

func TestWithNoTerminalAWatcherPrintsPlainLinesAndFailsWithTheRun(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, `b, unit: {exec: {command: [sh, -c, 'printf "\033[31mbroken" >&2; exit 3']}}`)
	driver, id := b.startHolding("a")
	watcher := b.Start("workflow", "watch", id)
	b.waitForStderr(watcher, "running at step a")
	b.release("a")
	driver.Wait().WantExit(1)
	lines := watcher.Wait().WantExit(1).Want("run.status", "failed").Stderr
	if !regexp.MustCompile(`(?s)\n✓ a: completed.*\n✗ b: failed.*broken`).MatchString(lines) || strings.Contains(lines, "\x1b") {
		t.Errorf("stderr:\n%q", lines)
	}
}

func TestAWatcherEndsWhenNothingIsLeftOfAKilledDriver(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	watcher := b.StartOnTerminal("workflow", "watch", id)
	b.Kill(driver.PID())
	b.waitForScreen(watcher, "its driver is gone")
	b.release("b")
	if screen := watcher.Wait().WantExit(1).Stdout; !strings.Contains(screen, "akm workflow resume "+id) {
		t.Errorf("the screen shows:\n%s", screen)
	}
}

func TestTabCompletesRefsRunsAndSteps(t *testing.T) {
	b := newBench(t)
	want := func(line, words string) {
		t.Helper()
		var got []string
		for offer := range strings.Lines(b.OK(append([]string{"__complete"}, strings.Split(line, " ")...)...).Stdout) {
			if offer == ":0\n" {
				got = append(got, "(files)")
			} else if offer[0] != ':' {
				got = append(got, strings.Fields(offer)[0])
			}
		}
		if strings.Join(got, " ") != words {
			t.Errorf("akm %s<Tab> offers %q, want %q", line, got, words)
		}
	}
	if want("workflow resume ", ""); b.Exists(e2e.DataDir) {
		t.Error("completing made a store")
	}
	b.Write("~/team/workflows/review.md", markdown("params: {base: {type: string}}", "draft, "+trivial, "ask, approval: {}"))
	b.Write("~/team/tasks/backup.yml", "version: 4\nrun: 'true'\n")
	b.Write("~/team/commands/tidy.md", "Tidy up.\n")
	b.Write("workflows/local.md", markdown("", "only, "+trivial))
	b.OK("bundle", "add", b.Path("~/team"))
	done, waiting := b.OK("workflow", "run", "workflows/local.md").Get("run.id"), b.Run("workflow", "run", "review").WantExit(3).Get("run.id")

	want("workflow run ", "workflows/review workflows/local.md builtin//backlog builtin//fix-tests builtin//implement builtin//migrate builtin//review")
	want("workflow run --new rev", "review")
	want("workflow run --model x team", "team//workflows/review")
	want("workflow run ./", "(files)")
	want("workflow run review --ba", "--base")
	want("workflow run review --format ya", "yaml")
	want("workflow list --ref rev", "review")
	want("task run b", "backup")
	want("command run ", "commands/tidy")
	want("workflow show ", waiting+" "+done)
	want("workflow watch "+done[:25], done)
	want("workflow approve ", waiting)
	want("workflow approve "+waiting+" ", "ask")
	want("workflow logs "+waiting+" --step ", "draft ask")
	want("workflow fork "+waiting+" --from d", "draft")
	want("workflow fork "+waiting+" --from=a", "ask")
	b.Write(e2e.ConfigFile, "{broken")
	want("workflow status ", waiting+" "+done)
}
