package task

import (
	"fmt"
	"strings"
	"testing"

	"akm/internal/diag"
)

func TestEachFaultHasItsLineItsCodeAndARemedy(t *testing.T) {
	const v4, v3, shell = "version: 4\n", "version: 3\n", "version: 4\nrun: date\n"
	for _, c := range []struct{ text, want string }{
		{v4, `1 task-target-xor`},
		{shell + "uses: commands/a", `3 task-target-xor`},
		{shell + "run: ls", `3 duplicate-key`},
		{shell + "timeoutMs: 5", `3 unknown-key`},
		{shell + "on: {workflow_dispatch: {}}", `3 unknown-key`},
		{shell + "timeout: 30s", `3 invalid-value`},
		{shell + "timeout: 1M", `3 invalid-value`},
		{shell + "output: {type: object}", `3 output-unsupported`},
		{shell + "working-directory: a/../..", `3 working-directory-escape`},
		{shell + "working-directory: /etc", `3 working-directory-escape`},
		{shell + "inputs:\n  format: {}", `4 reserved-input-name`},
		{shell + "inputs:\n  n: {type: integer, default: x}", `4 invalid-default`},
		{shell + "inputs:\n  n: {required: true, default: x}", `4 invalid-default`},
		{shell + "inputs: {n: {required: true}}\nschedule: '@daily'", `4 invalid-schedule-inputs`},
		{shell + "schedule:\n- {cron: '@daily', inputs: {n: 1}}", `4 invalid-schedule-inputs`},
		{shell + "schedule:\n- {cron: '@daily', enabled: true}", `4 ` + NeedsMigration},
		{shell + "schedule: 61 * * * *\nshell: fish", `3 invalid-cron, 4 invalid-value`},
		{v4 + "run: |\n  date\n  echo ${{ github.sha }}", `4 unsupported-github-expression`},
		{v4 + "uses: commands/e\u0301", `2 invalid-ref`},
		{v4 + "uses: commands//a", `2 unsupported-uses-target`},
		{v4 + "uses: agents/a", `2 non-executable-asset-ref`},
		{v4 + "uses: tasks/a", `2 unsupported-uses-target`},
		{v4 + "uses: actions/checkout@v4", `2 unsupported-uses-target`},
		{v4 + "uses: workflows/a\nwith: {n: 1}", `3 with-unsupported`},
		{v4 + "uses: workflows/a\nenv: {A: b}", `3 workflow-env-unsupported`},
		{v3 + "run: date", `1 missing-key`},
		{v3 + "run: date\nakm: {schedule: '@daily', colour: red}", `3 unknown-key`},
		{v3 + "run: date\nakm: {schedule: '@daily'}\non: {workflow_dispatch: {}}", `4 ambiguous-scheduling-source`},
		{v3 + "run: date\non:\n  schedule: [{cron: '@daily'}]\n  push:", `5 unsupported-service-event`},
		{v3 + "run: date\non: [push]", `3 unsupported-service-event`},
		{v3 + "on: {workflow_dispatch: {}}\njobs: {}", `3 ` + NotATask},
	} {
		_, err := Parse("t.yml", []byte(c.text))
		var got []string
		for _, d := range faultsOf(err) {
			if got = append(got, fmt.Sprint(d.Line, " ", d.Code)); d.Remedy == "" {
				t.Errorf("no remedy in %s", d)
			}
		}
		if strings.Join(got, ", ") != c.want || diag.CodeOf(err) != diag.TaskSourceInvalid {
			t.Errorf("%s\ngives %q, want %s: %v", c.text, got, c.want, err)
		}
	}
}

func TestEachWrongVersionHasItsOwnMessage(t *testing.T) {
	for _, c := range []struct {
		line            string
		code            diag.Code
		message, remedy string
	}{
		{"version: 2", diag.TaskVersionUnsupported, "version 2 tasks no longer run", "akm migrate apply"},
		{`version: "4"`, diag.TaskSourceInvalid, `is the text "4"`, "Remove the quotes"},
		{"version: 5-beta.1", diag.TaskSourceInvalid, `"5-beta.1" is not known`, "Write version: 4"},
		{"version: 5", diag.TaskVersionUnsupported, `"5" is not known`, "upgrade akm"},
		{"version:", diag.TaskSourceInvalid, "the number 3 or 4", "Write version: 4"},
		{"run: date", diag.TaskSourceInvalid, `has no "version"`, `Add "version: 4"`},
		{"command: date", diag.TaskSourceInvalid, `has no "version"`, "akm migrate apply"},
	} {
		_, err := Parse("t.yml", []byte("# A task.\n"+c.line+"\n"))
		faults := faultsOf(err)
		if diag.CodeOf(err) != c.code || len(faults) != 1 || faults[0].Line != 2 ||
			!strings.Contains(faults[0].Message, c.message) || !strings.Contains(faults[0].Remedy, c.remedy) {
			t.Errorf("%s gives %s %+v", c.line, diag.CodeOf(err), faults)
		}
	}
}

func TestAPastedCodeFenceIsNamed(t *testing.T) {
	_, err := Parse("t.yml", []byte("```yaml\nversion: 4\nrun: date\n```\n"))
	if faults := faultsOf(err); len(faults) != 1 || !strings.Contains(faults[0].Remedy, "code fence") {
		t.Errorf("%+v", faults)
	}
}

func TestVersion3TellsRefsFromActionsByGrammar(t *testing.T) {
	for uses, want := range map[string]TargetKind{
		"commands/a": Command, "commands/a@v1": Command, "team//scripts/a.sh": Script, "workflows/a/b": Workflow,
		"actions/checkout@v4": Action, "owner/commands/a@main": Action,
	} {
		got, err := Parse("t.yml", []byte("version: 3\non: {workflow_dispatch: {}}\nuses: "+uses))
		must(t, err)
		if got.Target.Kind != want || (got.Runnable() != nil) != (want == Action) {
			t.Errorf("%s is a %s, and running it gives %v", uses, got.Target.Kind, got.Runnable())
		}
	}
}

func TestWordsThatYAML11TakesForBooleansStayText(t *testing.T) {
	got, err := Parse("t.yml", []byte("version: 3\non: {workflow_dispatch: {}}\nrun: yes\nenv: {LAND: no, on: off}"))
	must(t, err)
	env, _ := got.Settings.Environment.Value.Get()
	if text := fmt.Sprint(got.Target.Exec.Argv, env); text != "[bash -e -c yes] map[LAND:no on:off]" {
		t.Error(text)
	}
}

func TestAFileAtALimitIsReadAndOnePastItIsRefused(t *testing.T) {
	const head = "version: 4\nuses: commands/a\n"
	for want, c := range map[string]struct {
		limit int
		file  func(n int) string
	}{
		"1 MiB":   {1 << 20, func(n int) string { return head + strings.Repeat("#", n-len(head)) }},
		"256 KiB": {256 << 10, func(n int) string { return head + "name: " + strings.Repeat("x", n) }},
		"64": {64, func(n int) string { // The root and "inference" are two levels.
			return head + "inference: {a: " + strings.Repeat("[", n-2) + strings.Repeat("]", n-2) + "}"
		}},
		"10,000": {10_000, func(n int) string { // The root, its 3 members and 10 lists are 14 values.
			var lists []string
			for i := range 10 {
				lists = append(lists, fmt.Sprintf("k%d: [%s]", i, strings.Repeat("1,", (n-14+i)/10)))
			}
			return head + "inference: {" + strings.Join(lists, ", ") + "}"
		}},
	} {
		if _, err := Parse("t.yml", []byte(c.file(c.limit))); err != nil {
			t.Errorf("at %s: %.300v", want, err)
		}
		if _, err := Parse("t.yml", []byte(c.file(c.limit+1))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("past %s: %.300v", want, err)
		}
	}
}
