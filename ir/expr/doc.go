// Package expr is the expression language of workflows, which is that of GitHub
// Actions. Parse reads an expression, and Eval computes it from what a Scope
// gives: it has no clock, no files and no randomness.
//
// What an expression evaluates to, and whether it fails, is part of the rules
// that a run is replayed under. The text of an error is not.
//
// Values stay as the JSON bytes that they came in, so selecting a member decodes
// nothing else, and a number keeps its digits. Of ours it imports only diag.
package expr
