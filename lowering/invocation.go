package lowering

import (
	"time"

	"akm/ir"
)

// Place tells a lowerer where an attempt runs.
type Place struct {
	// Dir is the working directory.
	Dir string
	// Scratch is a private directory, removed after the attempt.
	Scratch string
	// Version is what the command of VersionArgv printed, if that is known.
	Version string
	// Opening is for a harness that Converses.
	Opening Opening
}

// Invocation is a lowered request. Exactly one field is set. It holds no secret,
// and is recorded as it is.
type Invocation struct {
	Process *Process `json:"process,omitempty"`
	HTTP    *HTTP    `json:"http,omitempty"`
	Session *Session `json:"session,omitempty"`
}

// Process is a program to run in Place.Dir.
type Process struct {
	Argv []string `json:"argv"`
	// Env is laid over the environment that the worker builds.
	Env map[string]string `json:"env,omitempty"`
	// Stdin is written whole, and then closed.
	Stdin string `json:"stdin,omitempty"`
	// Files are written first, by path relative to Place.Scratch.
	Files map[string]string `json:"files,omitempty"`
	// Collect names files under Place.Scratch to read back for Parse.
	Collect []string `json:"collect,omitempty"`
}

// HTTP is one POST of a JSON body. The worker adds the engine's credential as
// a bearer token.
type HTTP struct {
	URL  string `json:"url"`
	Body string `json:"body"`
	// KeyHeader, if set, names a header that is given the credential too.
	KeyHeader string `json:"keyHeader,omitempty"`
}

// Session is one message to an OpenCode server. Attempts with equal Server
// values may share the server.
type Session struct {
	// Server starts it. The worker adds a password, and the engine's
	// credential, if any, as the variable KeyEnv.
	Server Process `json:"server"`
	KeyEnv string  `json:"keyEnv,omitempty"`
	// Body is posted to a fresh session, or to From, or to a branch of that.
	Body   string `json:"body"`
	From   string `json:"from,omitempty"`
	Branch bool   `json:"branch,omitempty"`
	// Create is set for a server of version 2, and is the body that creates the
	// session. Instructions, if set, is the body of an entry of its instructions.
	Create       string `json:"create,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	// Updates give a session of version 2 that is taken up what Create gives a new one.
	Updates []SessionCall `json:"updates,omitempty"`
}

// SessionCall is a request about a session. Path follows the session's own.
type SessionCall struct {
	Method string `json:"method"`
	Path   string `json:"path,omitempty"`
	Body   string `json:"body"`
}

// Capture is what came back from an invocation, already scrubbed.
type Capture struct {
	// Stdout is the process's output, or the body of the HTTP response.
	Stdout   []byte
	Stderr   []byte
	ExitCode int
	// Files holds those of Process.Collect that exist.
	Files map[string][]byte
	// Status, and the headers Retry-After and retry-after-ms, come from an HTTP response.
	Status                   int
	RetryAfter, RetryAfterMs string
	// Judge marks a gate's judge, which answers in JSON and is meant to change nothing.
	Judge bool
	// TookUp marks an invocation that went on from an earlier conversation.
	TookUp bool
	// Now is when the invocation ended. Relative reset times count from it.
	Now time.Time
}

// Result is a Capture, understood.
type Result struct {
	Text string
	// Structured is set if the engine gave a value through its own schema
	// support. It has not been validated.
	Structured ir.JSON
	Usage      ir.Usage
	// Model is the one that served the request, if the engine says.
	Model string
	// Failure is empty on success. Detail then explains it.
	Failure ir.Reason
	Detail  string
	// Transient marks a failure of the provider that is likely to pass, and
	// Systemic one that every other request to the engine would meet too.
	Transient, Systemic bool
	// Down marks a provider that could not be reached, or could not serve.
	Down bool
	// ResetAt is when a limit or a transient failure ends, if that is known.
	ResetAt time.Time
	Notices []ir.Notice

	// answers, if set, replaces Text. called has the tools that the agent tried.
	answers, called []string
	refused         []refusal
}
