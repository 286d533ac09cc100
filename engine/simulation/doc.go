// Package simulation runs a plan on the real state machine, with stubs in place of
// programs, models, people and git. It touches no file, and its clock jumps to
// whatever happens next. It also reads a real run as the stubs that would repeat it.
//
// Like engine, it knows only the plan, and never imports assets or resolver.
package simulation
