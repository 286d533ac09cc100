package journal

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"akm/test/clustertest"
)

// BenchmarkClusterAppend has each writer append to new runs of ten records.
func BenchmarkClusterAppend(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			const runs = 20
			j := clustered{b, clustertest.Start(b)}.open()
			for b.Loop() {
				var all errgroup.Group
				for range writers {
					all.Go(func() (err error) {
						for range runs {
							run, head := NewID(), Head{}
							for n := 0; n < 10 && err == nil; n++ {
								head, err = j.Append(b.Context(), head, Record{Run: run, Events: someEvents})
							}
						}
						return err
					})
				}
				check(b, all.Wait())
			}
			b.ReportMetric(float64(b.N*writers*runs*10)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
