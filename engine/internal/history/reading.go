package history

import "akm/engine/internal/machine"

// Reading is a run's state, and what the engine knows of the run beside its records.
type Reading struct {
	Source Source
	State  *machine.State
	// Stored is nil unless the run was read from the journal, to be driven.
	Stored *Run
	// Drove marks a run that the reader has just driven.
	Drove bool
	// Unserved has the queue of each step that waits for one with no worker.
	Unserved map[string]string
	// Orphans has, by number, the open attempts that have ended or been lost since their driver was.
	Orphans map[int]Orphan
	// Foreign marks a run that was imported, or read from a file.
	Foreign bool
	// Unsupervised marks an unattended run that came from a backup, and so waits for a person.
	Unsupervised bool
}

// Orphan is what the next driver will record of an attempt.
type Orphan struct {
	// Ended is nil if the attempt was lost with its worker.
	Ended *machine.AttemptEnded
	Sent  machine.Value
}
