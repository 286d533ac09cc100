package machine_test

import (
	"fmt"
	"strings"
	"testing"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Each item is a block of two steps, the second of which reads a param beside the list.
func BenchmarkAMapOfBlocks(b *testing.B) {
	unit := &ir.Unit{Request: ir.Request{Exec: &ir.Exec{}}}
	block := &ir.Block{Steps: []ir.Step{{ID: "a", Unit: unit}, {ID: "b", Needs: []string{"a"}, If: "params.go && steps.a.ok", Unit: unit}}}
	for _, items := range []int{100, 10_000} {
		b.Run(fmt.Sprint(items), func(b *testing.B) {
			params := `{"go":true,"list":[` + strings.Repeat(`"item",`, items-1) + `"item"]}`
			for b.Loop() {
				step := ir.Step{ID: "each", Map: &ir.Map{Over: "params.list", Concurrency: 8}, Block: block}
				w := newWorld(b, &ir.Plan{Jobs: []ir.Job{{Steps: []ir.Step{step}}}, MaxConcurrency: 8}, params, nil)
				w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}})
				for w.decide(); w.state.Status == machine.Active; w.decide() {
					w.end(machine.AttemptEnded{Attempt: w.state.OpenAttempts()[0].Number, Output: machine.Value{JSON: ir.JSON("1")}})
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*items*2), "µs/step")
		})
	}
}
