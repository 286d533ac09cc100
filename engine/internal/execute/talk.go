package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"akm/engine/internal/proctree"
	"akm/engine/internal/transcript"
	"akm/ir"
	"akm/lowering"
)

// errStartedAfresh stops a harness that was to go on in one conversation, and names another.
var errStartedAfresh = errors.New("the harness began a new conversation")

// errNotBranched is a harness's failure to copy a conversation that it has.
var errNotBranched = errors.New("the harness failed to branch it")

// history is a conversation that has been found whole, and can be taken up.
type history struct {
	// Replies and Bytes are what it holds now.
	ir.Conversation
	file   string
	branch bool
	// own marks one that has the unit's prompt already.
	own bool
}

// talk has a model do the work. It goes on from the conversation that the job follows,
// else from a branch of its session, else afresh.
func (a *attempt) talk(ctx context.Context, bound variables) (err error) {
	if a.version, err = a.programVersion(ctx, bound); err != nil {
		return err
	}
	request := a.Request
	if a.Session == nil && a.SessionStep != "" {
		a.warn("session-missing", "step %s has had no conversation, so this one starts with none", a.SessionStep)
	}
	if request.Engine.Platform == ir.PlatformLLM {
		if request.Prompt = a.prompt(""); a.Follows != nil {
			request.History, request.Prompt = a.Follows.Exchanges, a.followUp("")
		} else if a.Session != nil {
			request.History = a.Session.Exchanges
		}
		return a.ask(ctx, request, nil, bound)
	}
	if a.Follows != nil {
		lack, err := a.takeUp(ctx, a.Follows.Conversation, true, bound)
		if lack == nil {
			return err
		} else if !errors.Is(lack, errUnanswered) {
			a.warn("started-over", "the agent could not go on in conversation %s, and was given the whole prompt again: %v", a.Follows.Conversation.ID, lack)
		}
	}
	if a.Files != nil {
		if err := a.Files.StartOver(ctx); err != nil {
			return fail(ir.ReasonCheckout, "%v", err)
		}
	}
	if request.Prompt = a.prompt(a.filesNote()); a.Session != nil {
		lack, err := a.takeUp(ctx, a.Session.Conversation, false, bound)
		if lack == nil {
			return err
		}
		a.warn("session-retold", "the conversation could not be branched, so the agent was given its prompts and replies, without its tool calls: %v", lack)
		request.Prompt = retold(a.Session.Exchanges) + request.Prompt
	}
	return a.ask(ctx, request, nil, bound)
}

// errUnanswered is a conversation in which the model never replied to the unit's prompt, so that nothing is lost with it.
var errUnanswered = errors.New("its transcript has no reply to the prompt")

// takeUp does the work in c, or in a branch of it. Lack says why it could not, and has left the result as it was.
func (a *attempt) takeUp(ctx context.Context, c *ir.Conversation, own bool, bound variables) (lack, err error) {
	from, lack := a.findHistory(ctx, c, own, bound)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if lack != nil {
		return lack, nil
	}
	request, note := a.Request, ""
	if c.Dir != a.dir {
		note = "Your working directory is now " + a.dir + ". Work there, and not in " + c.Dir + "."
	}
	if request.Prompt = a.followUp(note); !own {
		request.Prompt = a.prompt(paragraphs(note, a.filesNote()))
	}
	before := a.result
	err = a.ask(ctx, request, from, bound)
	f, failed := errors.AsType[*failure](err)
	if !errors.Is(err, errStartedAfresh) && !errors.Is(err, errNotBranched) && (!failed || a.result.Usage.Tokens() != nil || !lowering.LacksHistory(f.detail)) {
		return nil, err
	}
	a.spentBefore = a.spentBefore.Add(a.result.Usage)
	a.result, a.streamed = before, ir.Usage{}
	return errors.New(a.secrets.ScrubDiagnostic(err.Error())), nil
}

// findHistory checks that a conversation has all that the journal knows of. Its error says why it cannot be taken up.
func (a *attempt) findHistory(ctx context.Context, c *ir.Conversation, own bool, bound variables) (*history, error) {
	engine := *a.Request.Engine
	store := lowering.StoreOf(engine.Platform)
	switch {
	case c == nil || c.Platform != engine.Platform || !lowering.Converses(engine):
		return nil, fmt.Errorf("engine %q does not have it", engine.Name)
	case store.Database && c.Dir != a.dir:
		return nil, fmt.Errorf("%s cannot take it from %s to another directory", engine.Platform, c.Dir)
	case own && a.Files != nil && a.Files.Rewound():
		return nil, errors.New("its changes to the files have been undone")
	}
	h := &history{Conversation: a.conversation(c.ID, bound), own: own, branch: !own || c.Dir != a.dir}
	var err error
	var grown bool
	if store.Database {
		// The journal's count of its replies is only a lower bound.
		var export []byte
		var promptedAt int64
		export, err = a.export(ctx, h.Conversation, bound)
		h.Replies, promptedAt = lowering.ExportedReplies(export)
		grown = promptedAt > c.SavedAt
	} else if h.file = transcript.Find(h.Conversation); h.file != "" {
		tally := store.NewTally()
		h.Bytes, err = transcript.Read(h.file, 0, tally)
		h.Replies, grown = tally.Replies, tally.Replies > c.Replies
	}
	switch h.Inherited = c.Inherited; {
	case err != nil:
		return nil, err
	case h.Replies == 0 && c.Replies > 0:
		return nil, fmt.Errorf("its transcript is missing from %s, or empty", h.Store)
	case h.Replies < c.Replies || h.Bytes < c.Bytes:
		return nil, errors.New("its transcript has been cut short")
	case h.Replies <= c.Inherited:
		return nil, errUnanswered
	case grown && !own:
		// A fork's parent has gone on in it, or a person has.
		return nil, errors.New("it has gone on since that step ended")
	case !h.branch && h.file != "":
		// The harness would join its next line to a torn one, and lose both.
		return h, os.Truncate(h.file, h.Bytes)
	}
	return h, nil
}

// conversation describes one that has this attempt's engine, directory and environment.
func (a *attempt) conversation(id string, bound variables) ir.Conversation {
	engine := a.Request.Engine
	return ir.Conversation{
		ID: id, Platform: engine.Platform, Dir: a.dir, Store: lowering.StoreOf(engine.Platform).Dir(a.environment(bound, nil)),
		Program: slices.Concat([]string{lowering.Program(*engine)}, engine.Args), Version: a.version,
	}
}

// export has a harness print a conversation. It returns nothing for one that the harness lacks.
func (a *attempt) export(ctx context.Context, c ir.Conversation, bound variables) ([]byte, error) {
	// OpenCode may exit before a pipe has taken all that it printed.
	path, err := a.writePrivate("export.json", nil)
	if err != nil {
		return nil, err
	}
	argv := slices.Concat([]string{"/bin/sh", "-c", `exec "$@" >"$0"`, path}, lowering.ExportArgv(c))
	if _, err = a.askProgram(ctx, proctree.Command{Argv: argv, Env: a.environment(bound, nil).entries(a.dir), Dir: a.dir}); err != nil {
		if lowering.LacksHistory(err.Error()) {
			return nil, nil
		}
		return nil, fmt.Errorf("asking %s for it: %w", c.Program[0], err)
	}
	return os.ReadFile(path)
}

// filesNote is what an agent that starts over must be told of the files that it finds.
func (a *attempt) filesNote() string {
	if !a.Repeats || a.Files != nil && a.Files.Rewound() {
		return ""
	}
	return "An earlier attempt at this step did not finish, and its changes to the files were left in place. Look at what is already there before you change it."
}

func (a *attempt) warn(code, format string, args ...any) {
	a.result.Notices = append(a.result.Notices, ir.Notice{Code: code, Severity: ir.Warning, Adapter: a.Request.Engine.Platform, Message: fmt.Sprintf(format, args...)})
}
