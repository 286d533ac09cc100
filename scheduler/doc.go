// Package scheduler decides which due times start a run, and journals every
// firing, so that one starts at most one run however many schedulers see it.
//
// It is handed its bindings, a clock and the means to start a run. Of ours it
// imports only journal, ir and leaves.
//
// No Go name here is promised. They are exported for akm's own packages, and can change.
package scheduler
