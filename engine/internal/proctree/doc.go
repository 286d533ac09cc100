// Package proctree runs a program so that all it starts can be found and killed
// later, even by another process. Of ours it imports only leaves.
//
// A process belongs to a tree if it has the tree's token in its environment or
// carries its marker, descends from one that belongs, or is in the process group
// of one. The marker finds those that clear their environment.
package proctree
