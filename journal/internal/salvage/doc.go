// Package salvage keeps a stream's files whole. Of akm it imports only leaves
// and the journal's other internals.
//
// The server cuts a block off at its first bad message, and so destroys every
// sound message behind it. So a block is checked before the server reads it,
// and repaired from its parity. Where that fails, the block is kept aside as
// found, and only the bad bytes are taken out of the store.
//
// To check every block at every start would take as long as the store is large.
// Old blocks are sealed instead, so that the server cannot cut them, and are
// checked when a client is about to read from them.
package salvage
