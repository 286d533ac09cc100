package machine

import (
	"cmp"
	"slices"
	"time"
)

// Pause is a time in which a run or a step lay stopped.
type Pause struct{ From, To int64 }

// Pauses returns the times between epochs in which nothing worked on the run and it
// waited for nothing. After a crash, one begins when the last attempt in flight ended.
func (s *State) Pauses() (pauses []Pause) {
	for i := 1; i < len(s.Epochs); i++ {
		before := s.Epochs[i-1]
		if before.Stopped != nil && before.Stopped.Cause.IsWait() {
			continue
		}
		pause := Pause{before.LastAt, s.Epochs[i].StartedAt}
		for j := 0; before.Stopped == nil && j < len(s.Attempts); j++ {
			switch a := s.Attempts[j]; {
			case a.Worker == nil || a.ClaimedAt > before.LastAt:
			case a.Ended != nil:
				pause.From = max(pause.From, a.Ended.EndedAt)
			case a.ClosedAt == 0:
				pause.From = pause.To
			}
		}
		for _, st := range s.Instances {
			// A timed wait passes whether or not the run is driven.
			if wait := st.Spec.Wait; wait != nil && wait.Signal == "" && st.Start != nil && st.AskedAt <= before.LastAt {
				pause.From = max(pause.From, st.Start.Deadline)
			}
		}
		if pause.From < pause.To {
			pauses = append(pauses, pause)
		}
	}
	return pauses
}

// Paused returns how much of the time between from and to is within any of the pauses.
func Paused(pauses []Pause, from, to int64) time.Duration {
	var total int64
	for _, p := range slices.SortedFunc(slices.Values(pauses), func(a, b Pause) int { return cmp.Compare(a.From, b.From) }) {
		if start, end := max(p.From, from), min(p.To, to); start < end {
			total, from = total+end-start, end
		}
	}
	return time.Duration(total) * time.Millisecond
}
