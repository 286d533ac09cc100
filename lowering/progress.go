package lowering

import (
	"time"

	"akm/ir"
)

const (
	// exitGrace is how long a harness that has given its result may stay quiet.
	exitGrace = 10 * time.Second
	// commandGrace replaces it while a command that the agent started still runs:
	// a build whose end will wake the agent, or a server that has no end.
	commandGrace = 10 * time.Minute
)

// Progress is what a harness has told so far, while it runs.
type Progress struct {
	// Usage counts each model call once.
	Usage ir.Usage
	// Conversation is the harness's id for it, once that is known.
	Conversation string
	// Replies counts the model's, for a harness whose store is a Database.
	Replies int
	// Grace is zero until the harness has given its result. It is then how long
	// the process may stay quiet before it is stopped.
	Grace time.Duration

	follow follower
}

// follower updates a Progress from a line of output, and reports whether the
// line is worth keeping.
type follower func(p *Progress, line []byte, stderr bool) (keep bool)

// NewProgress returns nil for a harness that tells nothing before its end.
func NewProgress(platform string) *Progress {
	start := streams[platform].follow
	if start == nil {
		return nil
	}
	return &Progress{follow: start()}
}

// Read takes in a whole line of either stream. It returns false for one that akm
// asked for only to count usage, which need be neither logged nor parsed.
func (p *Progress) Read(line []byte, stderr bool) (keep bool) { return p.follow(p, line, stderr) }

// name keeps the first id, since a later one may be a subagent's.
func (p *Progress) name(id string) {
	if p.Conversation == "" && IsConversationID(id) {
		p.Conversation = id
	}
}

// settle records whether the latest event was the harness's result.
func (p *Progress) settle(done bool) {
	if p.Grace = 0; done {
		p.Grace = exitGrace
	}
}

// followEvents returns a follower that needs only the events on stdout.
func followEvents[T any](read func(*Progress, T)) follower {
	return func(p *Progress, line []byte, stderr bool) bool {
		if e, ok := event[T](line); ok && !stderr {
			read(p, e)
		}
		return true
	}
}

// stateless is followEvents for a harness whose events need no memory of earlier ones.
func stateless[T any](read func(*Progress, T)) func() follower {
	return func() follower { return followEvents(read) }
}

// streams says how to read the events of each harness that prints them as it works.
var streams = map[string]struct {
	follow  func() follower
	narrate narrator
}{
	"claude":    {followClaude, narrateEvents(narrateClaude)},
	"codex":     {followCodex, narrateEvents(narrateCodex)},
	"copilot":   {stateless(followCopilot), narrateEvents(narrateCopilot)},
	"gemini":    {stateless(followGemini), narrateEvents(narrateGemini)},
	"opencode":  {stateless(followOpenCode), narrateEvents(narrateOpenCode)},
	"openhands": {stateless(followOpenHands), narrateEvents(narrateOpenHands)},
	"pi":        {followPi, narrateEvents(narratePi)},
}
