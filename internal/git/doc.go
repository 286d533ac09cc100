// Package git saves, merges and restores the files of a checkout, with the git
// program (2.38 or later) and plain objects. It imports nothing of ours but
// other leaves.
//
// A checkpoint is a commit whose tree is every file that git does not ignore,
// and whose parent is HEAD, if there is one. Its committer tells it from other
// commits, and its message names the branch that HEAD was on. Of a submodule it
// holds only the id of the commit.
//
// Nothing here runs a hook. The operations on one checkout exclude each other
// across processes. What the package remembers about a checkout is in the
// directory "akm" of that checkout's git directory:
//
//	index     the files as last seen, with their stat data; git keeps most of it in a sharedindex file beside "akm"
//	carried   paths that came from a checkpoint, and count although git ignores them
//	excluded  the entries that the checkout started with under Exclude; only our own have this file
//	copied    a digest of each file that was copied in
//	written/  the merges whose files have all been written
package git
