package lowering

import (
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// Opening says which conversation an invocation is part of. The zero value begins a new one.
type Opening struct {
	// From is the conversation to take up, and Transcript its file, if it has one of its own.
	From       *ir.Conversation
	Transcript string
	// Branch leaves From as it is, and goes on in a copy.
	Branch bool
	// NewID names a new conversation or a branch, for a harness that tells its own name too late.
	NewID string
}

// Continues reports whether the invocation adds to From itself.
func (o Opening) Continues() bool { return o.From != nil && !o.Branch }

// conversationFlags are how an engine's own args settle which conversation it has, or that it keeps none.
var conversationFlags = map[string][]string{
	"claude":       {"--no-session-persistence", "--session-id", "--resume", "-r", "--continue"},
	"codex":        {"--ephemeral", "resume", "fork"},
	"copilot":      {"--session-id", "--resume", "--continue"},
	"gemini":       {"--session-id", "--session-file", "--resume", "-r"},
	"opencode":     {"--session", "-s", "--continue", "-c", "--attach", "--server"},
	"opencode-sdk": {},
	"pi":           {"--no-session", "--session", "--session-id", "--session-dir", "--fork", "--continue", "-c", "--resume", "-r"},
}

// Converses reports whether the engine is a harness whose conversations akm can take up.
func Converses(e ir.Engine) bool {
	flags, known := conversationFlags[e.Platform]
	return known && !hasFlag(e.Args, flags)
}

func hasFlag(args, flags []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// IsConversationID reports whether a harness's name for a conversation is safe in a path, a pattern and an argv.
func IsConversationID(id string) bool { return conversationID().MatchString(id) }

var (
	conversationID = lazy.Regexp(`^\w[\w-]{7,127}$`)
	noSuchHistory  = lazy.Regexp(`(?im)^.{0,80}(no conversation found|no rollout found|error resuming session|error importing session|no session found|` +
		`no session, task, or name matched|session not found|session file is not a valid)`)
)

// LacksHistory reports whether a failure is a harness's word that it cannot take up a conversation.
func LacksHistory(detail string) bool { return noSuchHistory().MatchString(detail) }

// Attach returns what opens a harness's own interface on o.From, which is branched. Getenv reads the user's environment.
func Attach(e ir.Engine, model string, o Opening, getenv func(string) string) (argv []string, env map[string]string) {
	d := newDraft(ir.Request{Engine: &e}, registry[e.Platform].program, Place{Version: o.From.Version})
	// An engine's args may start with the subcommand that runs it unattended.
	if len(e.Args) > 0 && slices.Contains([]string{"exec", "run", "serve"}, e.Args[0]) {
		d.process.Argv = slices.Delete(d.process.Argv, 1, 2)
	}
	switch e.Platform {
	case "claude":
		d.arg("--resume", o.From.ID, "--fork-session")
	case "codex":
		d.arg("fork", o.From.ID)
	case "copilot":
		d.arg("--resume=" + o.NewID)
	case "gemini":
		d.arg("--session-file", o.Transcript)
	case "pi":
		d.arg("--fork", o.Transcript)
	default:
		// Version 2 can branch only in its small interface.
		if d.isOpenCode2() {
			d.arg("mini")
			d.standAlone()
		}
		var config openCodeConfig
		config.keepOwnAgent(d)
		config.export(d)
		d.arg("--session", o.From.ID, "--fork")
	}
	if e.Endpoint == "" {
		d.option("--model", model)
	}
	// The variable may move the harness's settings too, so it is set only if need be.
	if s := stores[e.Platform]; s.Dir(map[string]string{s.variable: getenv(s.variable), "HOME": getenv("HOME")}) != o.From.Store {
		name, value, _ := strings.Cut(s.Env(*o.From), "=")
		d.setenv(name, value)
	}
	return d.process.Argv, d.process.Env
}
