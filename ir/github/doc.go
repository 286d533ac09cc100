// Package github has the rules of GitHub-shaped workflows that apply both at the
// freeze, to what a file spells out, and in a run, to what an expression gives:
// the legs of a matrix, runner labels, shells, and what may be pasted into a script.
//
// It does no I/O. Of ours it imports only ir, ir/expr and leaves.
package github
