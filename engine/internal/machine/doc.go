// Package machine is the state of one run and the rules that move it. It has no
// disk, network or clock, and of ours imports only ir, schemas and leaves.
//
// A run is a list of events. Facts come from outside, such as a worker's report.
// Decisions follow from the state, such as which unit to schedule next. A driver
// uses the package in this order:
//
//  1. It applies each new fact with State.Apply.
//  2. It calls Decide, which returns the decisions that follow and has already
//     applied them.
//  3. It stores the facts and the decisions as one record.
//  4. Only then does it act on them.
//
// A reader applies the stored events in order and has the same state. A replay
// calls Verify in place of Decide, to check that each stored decision follows.
//
// A step of the plan runs as instances, one for each round and item of the steps
// around it. Step is such an instance, and its path names it: see frame.go.
//
// A GitHub-shaped job is made of the same steps, with GitHub's contexts and
// conditions: see job.go.
//
// Each event has its fields, its effect and its wording in one place, in the
// event files. Each kind of step has a file of its own, named after it.
//
// A run is folded and decided under the rules that it recorded at its start, for
// as long as it exists. See rules.go for how to change a rule.
package machine
