// Package journal stores runs durably in NATS JetStream and connects the
// processes that work on them. Payloads are opaque to it.
//
// A call that takes a context rides out the death of the host, except Call. It
// gives up after 30 seconds with a diag.JournalFailed error that names the cause.
//
// It is the only importer of NATS. Of akm it imports only leaves.
//
// Open, Options.Dir, Options.Executable and Journal.StopHost are promised. The other
// names are exported for akm's own packages, and can change.
package journal
