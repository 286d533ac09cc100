package wording

import "akm/scheduler"

// FiringReason says why a firing did not simply start on time. It may be empty.
func FiringReason(reason scheduler.Reason) string { return firingReasons[reason] }

var firingReasons = map[scheduler.Reason]string{
	scheduler.CatchUp:       "started late, to catch up",
	scheduler.Overlap:       "an earlier run was still going",
	scheduler.AlreadyFired:  "another scheduler had fired it",
	scheduler.NoScheduler:   "no scheduler was running",
	scheduler.SchedulerLost: "its scheduler was lost",
}
