package engine_test

import (
	"fmt"
	"testing"

	"akm/engine"
	"akm/journal"
	"akm/test/e2e"
)

// BenchmarkReplay sets the replay of 100,000 events beside the reading of their
// records. A serial run has few events in a record, and a wide one has many.
func BenchmarkReplay(b *testing.B) {
	for name, width := range map[string]int{"Serial": 1, "Wide": 64} {
		b.Run(name, func(b *testing.B) {
			s := e2e.New(b)
			s.Setenv("AKM_HOST_IDLE_MS", "3000")
			s.Write("flow.md", fmt.Sprintf(`---
steps:
  - {id: list, output: {type: array}, unit: {exec: {command: [sh, -c, 'echo [$(seq -s, 25000)]']}}}
  - {id: each, map: {over: steps.list.output, concurrency: %d, unit: {exec: {command: ['true']}}}}
---
## list
List.
## each
Do nothing.
`, width))
			if err := s.Command("workflow", "run", "flow.md").Run(); err != nil {
				b.Fatal(err)
			}
			id := s.OK("workflow", "list").Get("runs.0.id")
			e, err := engine.Open(b.Context(), journal.Options{Dir: s.Path(e2e.DataDir + "/journal")})
			if err != nil {
				b.Fatal(err)
			}
			defer e.Close()
			b.Run("Read", func(b *testing.B) {
				for b.Loop() {
					if _, err := e.Journal().Read(b.Context(), id, journal.Head{}, func(journal.Record, journal.Head) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run("Replay", func(b *testing.B) {
				for b.Loop() {
					replay, err := e.Replay(b.Context(), id)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(float64(replay.Events), "events")
				}
			})
		})
	}
}
