// Package engine executes frozen plans so that a crash costs nothing that had
// finished. It knows only the plan: of ours it imports ir, journal, lowering and
// schemas, and never assets or resolver.
//
// A program that uses it must call Reexec first thing in main, or name an akm
// binary in journal.Options.Executable.
//
// Reexec, Open, Engine.Start, Engine.Close, Start.Plan, Start.Params, the zero Drive
// and ErrorCode are promised. The other names are exported
// for akm's own packages, and can change.
package engine
