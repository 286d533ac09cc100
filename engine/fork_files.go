package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"akm/engine/internal/files"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/internal/git"
)

// ForkFiles is what a fork does with the changes of the steps that it discards.
type ForkFiles string

// The choices.
const (
	RewindFiles ForkFiles = "rewind"
	KeepFiles   ForkFiles = "keep"
)

// forkFiles returns the start's reused and undo.
func (s Start) forkFiles(ctx context.Context) (reused *machine.Parent, undo []git.Change, err error) {
	parent := s.Fork.Parent
	reuse, err := s.reuse(ctx)
	if err != nil {
		return nil, nil, err
	} else if s.Fork.Files == KeepFiles || parent.Foreign {
		return reuse.Parent, nil, nil
	}
	edits, err := reuse.Discarded(history.ReadOnly(ctx, parent.Source), true)
	if err != nil {
		return nil, nil, err
	}
	var lines []string
	for _, edit := range slices.Backward(edits) {
		undo = append(undo, git.Change{From: edit.To, To: edit.From})
		if s.Fork.Files != "" || s.Plan.Workspace != nil || len(lines) == 20 {
			continue
		}
		stats, err := git.Stat(ctx, parent.State.Repo(), git.Change(edit.Change))
		if err != nil {
			return nil, nil, diag.Errorf(diag.RunStateInvalid, "step %s changed files, and its checkpoints cannot be read: %w", edit.Step.Path, err).
				WithHint("Add --files keep to go on with the files as they are.")
		}
		var paths []string
		for _, file := range stats {
			paths = append(paths, file.Path)
		}
		lines = append(lines, fmt.Sprintf("  %s: %.300s", edit.Step.Path, strings.Join(paths, ", ")))
	}
	if slices.Reverse(lines); lines != nil {
		return nil, nil, diag.Errorf(diag.RunStateInvalid, "the fork runs steps again that have changed files:\n%s", strings.Join(lines, "\n")).
			WithHint("Add --files rewind to undo those changes first, --files keep to leave them, or --worktree to work in a checkout without them.")
	}
	return reuse.Parent, undo, nil
}

// arrangeFiles gives a fork the files that it starts from, and its own refs to the checkpoints that it reuses.
func (e *Engine) arrangeFiles(ctx context.Context, begin *machine.RunStarted, parent *machine.State, undo []git.Change) error {
	w, refs := begin.Workspace, files.Refs(begin.ID)
	var named []string
	switch {
	case w != nil && parent.Workspace != nil && begin.Plan.Workspace.Base == parent.Plan.Workspace.Base && w.Repo == parent.Workspace.Repo:
		w.Base, w.Start = parent.Workspace.Base, parent.Workspace.Start
		named = append(named, w.Base, w.Start)
	case w != nil && parent.Workspace == nil && len(begin.Parent.Steps)+len(undo) > 0:
		// What the reused steps did is in the user's files.
		saved, err := git.Checkout{Dir: w.Repo, Exclude: begin.Plan.Workspace.Copy}.Checkpoint(ctx, refs+"base")
		if err != nil {
			return err
		}
		own := git.Checkout{Dir: w.Path, Exclude: begin.Plan.Workspace.Copy}
		_, err = files.Ensure(ctx, own, w.Repo, w.Branch, saved.ID)
		if w.Base = saved.ID; err == nil {
			w.Start, err = undoChanges(ctx, own, refs+"start", undo)
		}
		if err != nil {
			_, _ = own.Remove(ctx, w.Repo, "", true) // It has nothing but a copy of the user's files.
			return err
		}
	case len(undo) > 0:
		if _, err := undoChanges(ctx, git.Checkout{Dir: parent.Repo()}, refs+"start", undo); err != nil {
			return err
		}
	}
	for _, reusable := range begin.Parent.Steps {
		for _, change := range reusable.Changes {
			named = append(named, change.From, change.To)
		}
		for _, tip := range reusable.Tips {
			named = append(named, tip.From, tip.To)
		}
	}
	named = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(named))), func(id string) bool { return id == "" })
	if len(named) == 0 {
		return nil
	}
	if err := git.Pin(ctx, parent.Repo(), refs+"parent-", named); err != nil && (w != nil || len(parent.Checkouts) > 1) {
		return diag.Errorf(diag.RunStateInvalid, "the checkpoints of run %s cannot be reused: %w", parent.ID, err).
			WithHint("Start a new run, or give --from the first step that changed files.")
	}
	return nil
}

func undoChanges(ctx context.Context, in git.Checkout, ref string, undo []git.Change) (checkpoint string, err error) {
	merged, err := in.Merge(ctx, ref, undo, true)
	if err == nil && len(merged.Conflicts) > 0 {
		err = diag.Errorf(diag.RunStateInvalid, "the discarded steps' changes cannot be undone, since the same lines have been edited since in %s", files.ConflictList(merged)).
			WithHint("Nothing was changed. Put those files right by hand, and then fork with --files keep.")
	}
	return merged.After, err
}
