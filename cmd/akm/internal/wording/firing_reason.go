package wording

import (
	"fmt"

	"akm/scheduler"
)

// FiringReason says why a firing did not simply start on time. It may be empty.
func FiringReason(f scheduler.Firing) string {
	switch f.Reason {
	case scheduler.CatchUp:
		return "started late, to catch up"
	case scheduler.Overlap:
		return fmt.Sprintf("run %s was still live", f.Run)
	case scheduler.AlreadyFired:
		return Minute(f.Due) + " had already fired"
	case scheduler.SchedulerLost:
		return "the scheduler died before it made the run"
	case scheduler.NoScheduler:
		if f.Count > 1 {
			return fmt.Sprintf("no scheduler was awake for %d times from %s", f.Count, Minute(f.First))
		}
		return "no scheduler was awake"
	case scheduler.Restored:
		if f.Count > 1 {
			return fmt.Sprintf("%d times from %s were due before the store was restored or copied", f.Count, Minute(f.First))
		}
		return "it was due before the store was restored or copied"
	default:
		return f.Error
	}
}
