// Package machine is the state of one run and the rules that move it. State is
// a fold of events, and Decide derives the next events from it. The package has
// no disk, network or clock, and of ours imports only ir, schemas and leaves.
//
// A run is folded and decided under the rules that it recorded at its start, for
// as long as it exists. See rules.go for how to change a rule.
package machine
