// Package mcp serves akm's operations to a coding agent, as tools of the Model
// Context Protocol. Each tool calls app, as the command line does.
//
// A run must outlive the server, so start and resume leave it to a detached akm
// process. Each call reads the config and opens the journal anew, so an idle
// server holds nothing open.
package mcp
