package batch

import (
	"fmt"
	"testing"
	"testing/synctest"
)

func TestThoseWhoArriveDuringABatchShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			group    Group[int]
			ends     = map[string]chan struct{}{"a": make(chan struct{}), "b": make(chan struct{})}
			batches  = make(chan []int, 9)
			returned = make(chan int, 9)
		)
		join := func(key string, items ...int) {
			for _, item := range items {
				go func() {
					group.Do(key, item, func(items []int) { batches <- items; <-ends[key] })
					returned <- item
				}()
				synctest.Wait()
			}
		}
		expect := func(newBatches string, back int) {
			t.Helper()
			synctest.Wait()
			var got [][]int
			for len(batches) > 0 {
				got = append(got, <-batches)
			}
			if fmt.Sprint(got) != newBatches || len(returned) != back {
				t.Errorf("batches %v and %d back, want %s and %d", got, len(returned), newBatches, back)
			}
		}
		join("a", 1, 2, 3)
		join("b", 4)
		expect("[[1] [4]]", 0)
		ends["a"] <- struct{}{}
		expect("[[2 3]]", 1)
		join("a", 5)
		ends["a"] <- struct{}{}
		expect("[[5]]", 3)
		close(ends["a"])
		close(ends["b"])
		expect("[]", 5)
		if len(group.last) != 0 {
			t.Errorf("%d keys are still kept", len(group.last))
		}
	})
}
