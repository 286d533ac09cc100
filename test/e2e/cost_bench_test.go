//go:build linux

package e2e_test

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// peakMB runs a command with its output thrown away, and returns its highest RSS.
// Linux counts this process's own so far too, so these benchmarks come first.
func peakMB(b *testing.B, s *e2e.Sandbox, args ...string) float64 {
	cmd := s.Command(args...)
	if err := cmd.Run(); err != nil {
		b.Fatal(args, err)
	}
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// BenchmarkLargeOutputs is a map of 100 outputs of 1 MB, which are also the run's outputs.
func BenchmarkLargeOutputs(b *testing.B) {
	for _, text := range []struct{ name, script string }{
		{"numbers", "od -An -tu2 -v /dev/urandom | head -c 1000000"},
		{"base64", "base64 -w0 /dev/urandom | head -c 1000000"},
	} {
		b.Run(text.name, func(b *testing.B) {
			for b.Loop() {
				s := e2e.New(b)
				s.Write("flow.md", markdown("outputs: {all: {from: steps.each.output}}", listing(100),
					"each, map: {over: steps.list.output, concurrency: 4, unit: {"+sh(text.script)+"}}"))
				for _, command := range []string{"run", "status", "show"} {
					b.ReportMetric(peakMB(b, s, "workflow", command, "flow.md"), command+"-MB")
				}
				b.ReportMetric(float64(storedBytes(b, s))/100e6, "stored/outputs")
			}
		})
	}
}

// BenchmarkSharedInput gives 0.5 MB to 200 model calls.
func BenchmarkSharedInput(b *testing.B) {
	for b.Loop() {
		s := e2e.New(b)
		model := mockmodel.Start(b, func(r mockmodel.Request) mockmodel.Reply {
			return mockmodel.Reply{Text: "ok", InputTokens: len(r.Body)}
		})
		s.Write(e2e.ConfigFile, fmt.Sprintf(`{"engines": {"mock": {"kind": "llm", "endpoint": %q, "model": "m"}}, "defaults": {"engine": "mock"}}`, model.Endpoint()))
		s.Write("flow.md", sharingAnInput(200, 370_000))
		s.OK("workflow", "run", "flow.md")
		b.ReportMetric(float64(storedBytes(b, s))/1e6, "stored-MB")
	}
}

// BenchmarkNestedSteps times whole runs of shell steps: at the top level, and ten to each round
// of a loop, each block and each call. The shapes take turns, and each is given against the first.
func BenchmarkNestedSteps(b *testing.B) {
	steps := func(n int, fields string) (list []string) {
		for i := range n {
			list = append(list, fmt.Sprintf("s%d, %s", i, fields))
		}
		return list
	}
	ten := "steps: [{id: " + strings.Join(steps(10, trivial), "}, {id: ") + "}]"
	front := func(list ...string) string {
		text := "---\nsteps:\n  - {id: " + strings.Join(list, "}\n  - {id: ") + "}\n---\n"
		for _, found := range regexp.MustCompile(`id: (\w+), unit: {exec`).FindAllStringSubmatch(text, -1) {
			text += "## " + found[1] + "\nRun it.\n"
		}
		return text
	}
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := e2e.New(b)
			s.Setenv("AKM_HOST_IDLE_MS", "60000")
			defer s.OK("journal", "stop")
			var blocks []string
			for i := range n / 10 {
				blocks = append(blocks, fmt.Sprintf("b%d, %s", i, strings.ReplaceAll(ten, "id: s", fmt.Sprintf("id: b%ds", i))))
			}
			s.Write("workflows/ten.md", front(steps(10, trivial)...))
			s.Write("top.md", front(steps(n, trivial)...))
			s.Write("loop.md", front(fmt.Sprintf("all, loop: {max: %d, until: loop.round == %[1]d, %s}", n/10, ten)))
			s.Write("block.md", front(blocks...))
			s.Write("call.md", front(steps(n/10, "unit: {uses: workflows/ten}")...))
			s.OK("workflow", "run", "workflows/ten.md")
			shapes, took := []string{"top", "loop", "block", "call"}, map[string]time.Duration{}
			for b.Loop() {
				for _, shape := range shapes {
					began := time.Now()
					s.OK("workflow", "run", shape+".md", "--quiet")
					took[shape] += time.Since(began)
				}
			}
			b.ReportMetric(took["top"].Seconds()*1000/float64(b.N*n), "top-ms/step")
			for _, shape := range shapes[1:] {
				b.ReportMetric(float64(took[shape])/float64(took["top"]), shape+"/top")
			}
		})
	}
}
