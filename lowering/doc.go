// Package lowering turns a frozen request into the invocation that one engine
// understands, and that engine's output into a result. It does no I/O and reads
// no config, alias, environment or credential. Of ours it imports only ir and
// diag.
//
// No Go name here is promised. They are exported for akm's own packages, and can change.
package lowering
