package web_test

import (
	"testing"

	"akm/test/e2e"
)

// BenchmarkMapPage fetches, from a real `akm serve`, the pages of a finished run
// that mapped over 10,000 items. Only the first visit folds the whole run.
func BenchmarkMapPage(b *testing.B) {
	s := serve(b, e2e.New(b))
	if err := s.Command("workflow", "run", bigMap(s.Sandbox, 10_000)).Run(); err != nil {
		b.Fatal(err)
	}
	run := "/runs/" + s.OK("workflow", "list").Get("runs.0.id")
	b.Run("FirstVisit", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			fresh := serve(b, s.Sandbox)
			b.StartTimer()
			fresh.get(run + "/steps/each")
			b.StopTimer()
			fresh.stop()
			b.StartTimer()
		}
	})
	s.get(run + "/steps/each").says("all 10000 failed 100")
	for _, page := range [][2]string{
		{"Run", ""}, {"Items", "/steps/each"}, {"LastItems", "/steps/each?page=100"}, {"OneItem", "/steps/each?attempt=5000"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(s.get(run+page[1]).body))/1024, "KiB/page")
			}
		})
	}
}
