package scheduler

import (
	"strconv"
	"testing"
)

func TestAnOldFiringThatWasRecordedLateTakesNoYoungerOneWithIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "2027-01-01T00:00:00Z")
	s := New(Options{Journal: w.journal})
	for i, days := range []int{-9, -8, 0, -7} {
		if err := s.record(t.Context(), strconv.Itoa(i), Firing{Ref: "a", At: w.now.AddDate(0, 0, days)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := Forget(t.Context(), w.journal, w.now.AddDate(0, 0, -1)); err != nil {
		t.Fatal(err)
	}
	if left := w.firings(""); len(left) != 1 || !left[0].At.Equal(w.now) {
		t.Errorf("left %+v", left)
	}
}
