// Package livetree draws a run on a terminal, in place, as it goes. Of ours it
// imports view, ir, wording and terminal.
//
// It changes no mode of the terminal, asks it nothing and reads no key. So the
// shell's own keys work, typing ahead is kept, and even kill -9 leaves nothing to undo.
package livetree
