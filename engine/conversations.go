package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/transcript"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
	"akm/lowering"
)

// Attachment opens a harness's own interface on a branch of an attempt's conversation.
type Attachment struct {
	Attempt int      `json:"attempt"`
	StepID  string   `json:"stepId"`
	Engine  string   `json:"engine"`
	Argv    []string `json:"argv"`
	Dir     string   `json:"dir"`
	// Env is added to the user's environment.
	Env map[string]string `json:"env,omitempty"`
}

// Attach prepares a branch of the latest conversation in a step, or of one attempt
// if that is not zero. What is said there is no part of the run.
func Attach(run *view.Report, step string, attempt int) (Attachment, error) {
	id := run.State.ID
	if run.Foreign {
		return Attachment{}, diag.Errorf(diag.RunStateInvalid, "run %s was imported, and its conversations are on the machine where it ran", id)
	} else if run.Busy() {
		return Attachment{}, diag.Errorf(diag.RunStateInvalid, "run %s is live, and its agents may be at work", id).
			WithHint("Wait for it, or stop it with `akm workflow cancel %s`. `akm workflow logs %[1]s --follow` shows their turns.", id)
	}
	a, err := conversant(run, step, attempt)
	if err != nil {
		return Attachment{}, err
	}
	c, request := *a.Conversation, a.Spec().Request
	if len(transcript.Files(c)) == 0 {
		return Attachment{}, diag.Errorf(diag.RunStateInvalid, "the transcript of attempt %d is not in %s", a.Number, c.Store).
			WithHint("It was kept on %s, by %s, which may have deleted it. `akm workflow logs %s` still has its turns.", a.Worker.Machine, c.Platform, id)
	} else if _, err := os.Stat(c.Dir); err != nil {
		return Attachment{}, diag.Errorf(diag.RunStateInvalid, "the directory of attempt %d is gone: %w", a.Number, err).
			WithHint("Create %s to talk to the agent all the same. `akm workflow changes %s` has its edits.", c.Dir, id)
	}
	opening, err := transcript.Opening(c.Platform, &c, transcript.Find(c))
	argv, env := lowering.Attach(*request.Engine, request.Model, opening, os.Getenv)
	return Attachment{a.Number, a.Unit.Step.Path, request.Engine.Name, argv, c.Dir, env}, err
}

func conversant(run *view.Report, step string, attempt int) (*machine.Attempt, error) {
	selected, err := run.Select(step)
	if err != nil {
		return nil, err
	}
	var found *machine.Attempt
	for _, a := range slices.Backward(run.State.Attempts) {
		switch {
		case !selected(a) || a.Conversation == nil || attempt != 0 && a.Number != attempt || attempt == 0 && !a.Works():
		case found == nil:
			found = a
		case a.Unit.Key() != found.Unit.Key():
			return nil, diag.Errorf(diag.InvalidFlagValue, "there are several conversations, such as those of attempt %d, in %s, and attempt %d, in %s",
				a.Number, a.Unit.Step.Path, found.Number, found.Unit.Step.Path).
				WithHint("Give --step a path, or give --attempt a number from `akm workflow show %s`, such as %d.", run.State.ID, found.Number)
		}
	}
	if found == nil {
		hint := "Only an agent has one, and Aider, Amazon Q and OpenHands keep none."
		if parent := run.State.Parent; parent != nil {
			hint += " That of a reused step is in run " + parent.Run + "."
		}
		return nil, diag.Errorf(diag.RunStateInvalid, "run %s has no conversation there", run.State.ID).WithHint("%s", hint)
	}
	return found, nil
}

// forgotten gathers the conversations of runs that are being pruned.
type forgotten struct {
	conversations map[string]ir.Conversation
	// inherited means that some are from a fork's parent, and may be another run's own.
	inherited bool
}

// add gathers a run's. In a store that is a copy, those from a fork's parent may be the original's, and stay.
func (f *forgotten) add(s *machine.State, inCopy bool) {
	here, _ := os.Hostname()
	if slices.ContainsFunc(s.Attempts, func(a *machine.Attempt) bool {
		return a.Conversation != nil && a.Worker.Site != "" && a.Worker.Machine != here
	}) {
		return // They are on another machine.
	}
	maps.Copy(f.conversations, s.Conversations(!inCopy))
	f.inherited = f.inherited || s.Parent != nil
}

// removeTranscripts deletes those that no remaining run names.
func (e *Engine) removeTranscripts(ctx context.Context, f forgotten) (err error) {
	if len(f.conversations) == 0 {
		return nil
	}
	for entry, err := range e.journal.Entries(ctx, journal.Filter{}) {
		var sum history.Summary
		if err != nil {
			return err
		} else if json.Unmarshal(entry.Summary, &sum) != nil || !sum.HasConversations || sum.Parent == "" && !f.inherited {
			continue
		}
		// What a damaged run names cannot be known, and it cannot be resumed either.
		if run, err := history.Load(ctx, e.journal, entry.Run); err == nil {
			for id := range run.State.Conversations(true) {
				delete(f.conversations, id)
			}
		}
	}
	// A branch of Codex stands on its source, and has the greater id.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(f.conversations))) {
		if failed := transcript.Remove(ctx, f.conversations[id]); failed != nil {
			err = errors.Join(err, fmt.Errorf("the run is pruned, but its transcript %s is not: %w", id, failed))
		}
	}
	return err
}
