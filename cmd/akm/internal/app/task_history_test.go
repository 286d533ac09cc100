package app

import (
	"strings"
	"testing"
	"time"

	"akm/scheduler"
)

func TestAFiringMissedForARestoreSaysSo(t *testing.T) {
	first := time.Date(2020, time.January, 2, 7, 0, 0, 0, time.Local)
	for count, want := range map[int]string{1: "it was due", 3: "3 times from 2020-01-02 07:00 were due"} {
		row := firingRow(scheduler.Firing{Outcome: scheduler.Missed, Reason: scheduler.Restored, First: first, Count: count})
		if !strings.HasPrefix(row.Message, want) || !strings.Contains(row.Message, "restored") {
			t.Errorf("%d missed: %q", count, row.Message)
		}
	}
}
