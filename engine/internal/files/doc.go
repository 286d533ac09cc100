// Package files keeps a run's checkouts in step with its journal. It checkpoints
// them around each attempt, and does the jobs that the machine asks for. Of ours it
// imports machine, ir and git.
package files
