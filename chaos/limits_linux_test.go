package chaos_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"akm/test/e2e"
)

// The caps on each akm process. Processor time, unlike the clock, does not
// grow with the machine's load.
const (
	capMiB        = 1024
	capCPUSeconds = 20
)

// capped runs a shell command under the caps.
func capped(s *e2e.Sandbox, command string) e2e.Result {
	cmd := s.Command()
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-c", fmt.Sprintf("ulimit -d %d && ulimit -t %d && %s", capMiB<<10, capCPUSeconds, command)}
	return s.StartCommand(cmd).Wait()
}

// numbered repeats a format, which has one %d.
func numbered(format string, count int) string {
	var b strings.Builder
	for n := range count {
		fmt.Fprintf(&b, format, n)
	}
	return b.String()
}

func TestInputPastEachLimitIsRefusedUnderCaps(t *testing.T) {
	t.Parallel()
	const (
		// huge stands for a file of 8 GiB, which is sparse.
		huge  = "\x00"
		plan  = "akm workflow plan "
		task  = "akm task validate t.yml"
		job   = "on: workflow_dispatch\njobs:\n  a:\n    runs-on: self-hosted\n    steps:\n"
		exec  = "unit: {exec: {command: [ls]}}"
		aTask = "version: 4\nrun: ls\n"
	)
	repeat := strings.Repeat
	flow := func(head, step string) string {
		return "---\n" + head + "\nsteps:\n- {id: a, " + step + "}\n---\n## a\nA.\n"
	}
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, c := range []struct{ name, file, text, command, want string }{
		{"workflow bytes", "w.md", huge, plan + "w.md", "16 MiB"},
		{"workflow lines", "w.md", repeat("\n", 16<<20), plan + "w.md", "1,000,000 lines"},
		{"nodes", "w.yml", "[" + repeat("a,", 8_000_000) + "]", plan + "w.yml", "1,000,000 YAML nodes"},
		{"nodes, nearly", "w.yml", "[" + repeat("a,", 1_999_000) + "]", plan + "w.yml", "1,000,000 YAML nodes"},
		{"nodes as keys", "w.yml", "{" + repeat("a,", 1_999_000) + "}", plan + "w.yml", "1,000,000 YAML nodes"},
		{"nodes as keys, nearly", "w.yml", "{" + numbered("k%d,", 999_000) + "}", plan + "w.yml", "1,000,000 YAML nodes"},
		{"depth", "w.yml", repeat("[", 1<<20), plan + "w.yml", "64 levels"},
		{"aliases", "w.yml", bomb, plan + "w.yml", "1,000,000 YAML nodes"},
		{"faults", "w.yml", job + repeat("    - {run: ls, x: 1}\n", 9000), plan + "w.yml", "more faults"},
		{"steps", "w.yml", job + repeat("    - run: ls\n", 100_000), plan + "w.yml", "Keep it to 10000."},
		{"plan", "~/akm/workflows/w.yml", job + repeat("    - uses: scripts/big.sh\n", 10_000), plan + "workflows/w", "64 MiB"},
		{"params", "w.md", flow("params:\n"+numbered("  p%d: {type: string}\n", 50_000), exec), plan + "w.md", "Keep it to 128."},
		{"outputs", "w.md", flow("outputs:\n"+numbered("  o%d: {from: steps.a.output}\n", 50_000), exec), plan + "w.md", "Keep it to 64."},
		{"inputs", "w.md", flow("params: {p: {}}", "inputs: ["+numbered("params.p.k%d,", 50_000)+"], "+exec), plan + "w.md", "Keep it to 64."},
		{"branches", "w.md", flow("params: {p: {}}", "route: {input: params.p, when: ["+numbered("{match: m%d, step: a},", 50_000)+"]}"), plan + "w.md", "Keep it to 256."},
		{"section", "w.md", flow("", exec) + repeat("a", 15<<20), plan + "w.md", "256 KiB"},
		{"rubric", "w.md", flow("", "gate: {max_loops: 1}, "+exec) + "### gate\n" + repeat("a", 15<<20), plan + "w.md", "256 KiB"},
		{"schema", "w.md", flow("", "output: {enum: ["+numbered("v%d,", 200_000)+"]}, "+exec), plan + "w.md", "256 KiB"},
		{"extra params", "w.md", flow("", "unit: {llm: {extra_params: {a: "+repeat("a", 15<<20)+"}}}"), plan + "w.md", "64 KiB"},
		{"arguments", "w.md", flow("", "unit: {exec: {command: ["+repeat("a,", 500_000)+"]}}"), plan + "w.md", "Keep it to 64."},
		{"argument", "w.md", flow("", "unit: {exec: {command: ["+repeat("a", 15<<20)+"]}}"), plan + "w.md", "4096 bytes"},
		{"script", "w.yml", job + "    - run: " + repeat("a", 15<<20), plan + "w.yml", "130048 bytes"},
		{"env value", "w.yml", job + "    - {run: ls, env: {A: " + repeat("a", 15<<20) + "}}", plan + "w.yml", "130048 bytes"},
		{"timeout", "w.md", flow("", "unit: {timeout: 99999d, exec: {command: [ls]}}"), plan + "w.md", "2147483647 ms"},
		{"retries", "w.md", flow("", "unit: {retry: {max: 101, on: [timeout]}, exec: {command: [ls]}}"), plan + "w.md", "0 to 100"},
		{"map items", "w.md", "---\nsteps:\n- {id: a, output: {type: array}, unit: {exec: {command: [sh, -c, 'echo [$(seq -s, 200000)]']}}}\n" +
			"- {id: b, map: {over: steps.a.output, " + exec + "}}\n---\n## a\nA.\n## b\nB.\n", "akm workflow run w.md >out || { tail -c 4000 out; false; }", "limit is 100000"},
		{"output", "w.md", flow("", "output: {type: array}, unit: {exec: {command: [sh, -c, 'yes 2>&- | head -c 1200000000']}}"), "akm workflow run w.md", "8 MiB"},
		{"task bytes", "t.yml", huge, task, "1 MiB"},
		{"task items", "t.yml", aTask + "tags: [" + repeat("a,", 500_000) + "]", task, "1024 items"},
		{"task values", "t.yml", aTask + "tags: [" + repeat("["+repeat("a,", 1000)+"],", 100) + "]", task, "10,000 values"},
		{"task text", "t.yml", aTask + "description: " + repeat("a", 1000<<10), task, "256 KiB"},
		{"task keys", "t.yml", aTask + "env: {" + numbered("A%d: a,", 4000) + "}", task, "256 keys"},
		{"task schedules", "t.yml", aTask + "schedule:\n" + repeat("- cron: '@daily'\n", 1000), task, "Keep it to 64."},
		{"command bytes", "c.md", huge, "akm command run ./c.md", "16 MiB"},
		{"frontmatter", "c.md", "---\n" + repeat("a: b\n", 900_000) + "---\nHi.\n", "akm command run ./c.md", "256 KiB"},
		{"expansion", "c.md", repeat("$ARGUMENTS ", 1<<20), "akm command run ./c.md --arguments " + repeat("a", 100_000), "64 MiB"},
		{"prompt", "", "", "yes | akm agent --prompt-stdin", "16 MiB"},
		{"config bytes", e2e.ConfigFile, huge, "akm agent --prompt hi", "16 MiB"},
		{"config depth", e2e.ConfigFile, repeat("[", 15<<20), "akm agent --prompt hi", "max depth"},
		{"export", "run.jsonl", huge, "akm workflow show run.jsonl", "1024 MiB"},
		{"env file", "~/akm/env/big.env", huge, "akm workflow run workflows/env", "1 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if (len(c.text) > 256<<10 || c.name == "output") && !*long {
				t.Skip("it takes long; give -long")
			}
			s := e2e.New(t)
			s.Write(e2e.ConfigFile, `{"engines": {"e": {"kind": "agent", "platform": "claude"}}, "defaults": {"engine": "e"}}`)
			s.Write("~/akm/scripts/big.sh", repeat("#", 1<<20))
			s.Write("~/akm/workflows/env.md", flow("", "unit: {env: [env/big], exec: {command: [ls]}}"))
			if c.file != "" {
				s.Write(c.file, c.text)
			}
			if c.text == huge {
				noError(t, os.Truncate(s.Path(c.file), 8<<30))
			}
			result := capped(s, c.command)
			said := result.Stdout + result.Stderr
			if result.Exit < 1 || result.Exit > 78 || strings.Contains(said, "goroutine ") || !strings.Contains(said, c.want) || len(said) > 1<<20 {
				t.Errorf("want a short refusal that says %q, got exit %d and %d bytes: %.1500s", c.want, result.Exit, len(said), said)
			}
		})
	}
}

func TestTheCapOnMemoryBinds(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	capped(s, fmt.Sprintf("dd if=/dev/null bs=%dM", capMiB/2)).WantExit(0)
	capped(s, fmt.Sprintf("dd if=/dev/null bs=%dM", capMiB*2)).WantExit(1)
}
