package machine_test

import (
	"testing"
	"time"

	"akm/engine/internal/machine"
)

func TestPausesThatOverlapCountOnceAndOnlyWithinTheBounds(t *testing.T) {
	pauses := []machine.Pause{{From: 40, To: 70}, {From: 0, To: 20}, {From: 30, To: 50}, {From: 45, To: 48}, {From: 90, To: 200}}
	if got, want := machine.Paused(pauses, 10, 100), (10+40+10)*time.Millisecond; got != want {
		t.Errorf("paused for %s, want %s", got, want)
	}
}
