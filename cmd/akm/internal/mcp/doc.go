// Package mcp serves akm's commands to a coding agent, as tools of the Model
// Context Protocol. Of ours it imports only leaves.
//
// Each call runs the command that a person would type, in a process of its own.
// So the two cannot disagree, and an idle server holds nothing open.
package mcp
