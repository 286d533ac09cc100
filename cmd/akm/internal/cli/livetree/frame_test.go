package livetree

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"akm/engine/view"
	"akm/ir"
)

var now = time.Date(2027, 1, 5, 12, 0, 0, 0, time.Local)

func ago(seconds int) *time.Time { return new(now.Add(-time.Duration(seconds) * time.Second)) }

func TestATreeAtEightyColumns(t *testing.T) {
	usage := ir.Usage{InputTokens: new(int64(41_000)), OutputTokens: new(int64(1200)), CostUSD: new(0.31)}
	g := &view.Snapshot{
		Run:   view.Run{ID: "01JFY3Q8ZD0000000000000000", Title: "Review", Status: view.Active, Activity: view.Working, CreatedAt: *ago(200), Usage: usage},
		Total: 6, Done: 1,
		Steps: []view.StepSnapshot{
			{Step: view.Step{Title: "list", Status: view.Completed, Summary: "completed", StartedAt: ago(200), CompletedAt: ago(188)}},
			{
				Step:  view.Step{Kind: ir.MapStep, Title: "review", Status: view.Pending, Activity: view.Working, StartedAt: ago(188), UnitCount: 40, DoneUnits: 10, Usage: usage},
				Index: 1, DoneBefore: 1, Unfinished: 4,
				Work: []view.UnitSnapshot{
					{Item: ir.JSON(`"api.go"`), Wait: "timeout", Until: ago(-30), Retry: 1, MaxRetries: 3},
					{Item: ir.JSON(`"store.go"`), Since: ago(75), LastLine: "\x1b[1mgo vet\x1b[0m ./..."},
				},
			},
			{Step: view.Step{Title: "confirm", Status: view.Pending, Activity: view.Waiting, StartedAt: ago(5), Summary: "waiting for approval", Question: "Ship\nit?"}, Index: 2, DoneBefore: 1},
			{
				Step:  view.Step{Title: "train", Status: view.Pending, Activity: view.Working, StartedAt: ago(9)},
				Index: 3, DoneBefore: 1, Unfinished: 1, Work: []view.UnitSnapshot{{Queue: "gpu"}},
			},
		},
	}
	const want = `Review  01JFY3Q8ZD0000000000000000
  ✓ list        12s
  ⠋ review    3m08s  ━━━━━━────────────────── 10/40        42.2k tokens $0.3100
    ├ api.go    timeout, retry 1/3 in 30s, at 12:00:30
    ├ store.go  1m15s  go vet ./...
    └ and 2 more
  ? confirm      5s  waiting for approval
    └ Ship it?
  ◷ train        9s  waiting for a worker on queue gpu
  ⋮ 2 more steps

running · 3m20s · 1/6 steps · 42.2k tokens $0.3100`
	if got := strings.Join(frame{Snapshot: g, now: now, width: 79, height: 21}.lines(), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// A line too long, or one too many, would leave a copy of the tree behind at each frame.
func TestAnyRunFitsAnyScreenAndItsTextStaysText(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab [2J漢🙂\u0301\x1b\a\r\n\t\u009b\u202e")), 0, 120, -1)
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		g := &view.Snapshot{Run: view.Run{Title: text.Draw(t, "title"), CreatedAt: now}, Total: rapid.IntRange(1, 20).Draw(t, "steps")}
		for i := range g.Total {
			words := text.Draw(t, "words")
			step := view.StepSnapshot{Index: i, Job: fmt.Sprint(i/4, words), Unfinished: rapid.IntRange(0, 8).Draw(t, "units")}
			step.Step = view.Step{Title: words, Summary: words, UnitCount: 9, Activity: view.Working}
			step.Kind = rapid.SampledFrom([]ir.StepKind{ir.UnitStep, ir.MapStep}).Draw(t, "kind")
			step.Status = rapid.SampledFrom([]view.Status{view.Pending, view.Failed, view.Skipped}).Draw(t, "status")
			for range step.Unfinished {
				step.Work = append(step.Work, view.UnitSnapshot{Item: ir.JSON(words), LastLine: words, Model: words, Queue: words})
			}
			g.Steps = append(g.Steps, step)
		}
		f := frame{Snapshot: g, now: now, width: rapid.IntRange(1, 200).Draw(t, "width"), height: rapid.IntRange(1, 60).Draw(t, "height")}
		lines := f.lines()
		if len(lines) > f.height {
			t.Fatalf("%d lines", len(lines))
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > f.width || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "\u202e") {
				t.Fatalf("%q", line)
			}
		}
	})
}
