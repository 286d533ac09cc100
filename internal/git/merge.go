package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"akm/internal/crashpoint"
)

// Merged is the result of a merge or a rewind.
type Merged struct {
	// Before and After are checkpoints, and the same one if nothing changed.
	Before, After string
	// Conflicts has the paths at fault for the index of each change that was skipped.
	Conflicts map[int][]string
}

// Merge checkpoints the files, merges each change into them in order, and writes the
// outcome, leaving HEAD and the real index alone. A change that conflicts, or that would
// overwrite a file that the checkpoint does not hold, is skipped; with allOrNothing, all are.
//
// The outcome is stored under ref before a file is touched. A second call with that ref
// writes what is still unwritten and returns the same result. An empty ref stores nothing.
func (c Checkout) Merge(ctx context.Context, ref string, changes []Change, allOrNothing bool) (Merged, error) {
	s, err := c.open(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer s.close()
	merged, err := s.once(ctx, ref, func(now snapshot) (plan, error) { return s.planMerge(ctx, now, changes, allOrNothing) })
	if err != nil {
		return Merged{}, fmt.Errorf("merging changes: %w", err)
	}
	return merged, nil
}

// plan is what a merge will do.
type plan struct {
	tree      string
	head      head
	conflicts map[int][]string
	// keep lists the commits that must stay reachable.
	keep []string
}

func (s *session) planMerge(ctx context.Context, now snapshot, changes []Change, allOrNothing bool) (plan, error) {
	p := plan{tree: now.Tree, head: now.head}
	trees, err := s.git.trees(ctx, changes...)
	if err != nil {
		return p, err
	}
	for i, change := range trees {
		p.keep = append(p.keep, changes[i].From, changes[i].To)
		tree, conflicts, err := s.mergeTrees(ctx, p.tree, change)
		if err == nil && conflicts == nil && tree != p.tree {
			var edits []edit
			if edits, err = s.git.edits(ctx, now.Tree, tree); err == nil {
				conflicts, err = s.obstacles(ctx, now, edits)
			}
		}
		switch {
		case err != nil:
			return p, err
		case conflicts == nil:
			p.tree = tree
		case p.conflicts == nil:
			p.conflicts = map[int][]string{i: conflicts}
		default:
			p.conflicts[i] = conflicts
		}
	}
	if allOrNothing && p.conflicts != nil {
		p.tree = now.Tree
	}
	return p, nil
}

// mergeTrees merges a change between two trees into a third.
func (s *session) mergeTrees(ctx context.Context, ours string, change Change) (tree string, conflicts []string, err error) {
	switch {
	case change.From == change.To || change.To == ours:
		return ours, nil, nil
	case change.From == ours:
		return change.To, nil, nil
	}
	// Before 2.40, merge-tree takes its base only from history. These commits are never used again.
	var commits [3]string
	for i, tree := range []string{change.From, ours, change.To} {
		if commits[i], err = s.git.as(plainEmail).commitTree(ctx, tree, "akm merge", commits[0]); err != nil {
			return "", nil, err
		}
	}
	// Guessing that a directory was renamed would move or refuse the files that another change adds to it.
	records, err := s.git.with("merge.renames=true", "merge.directoryRenames=false").
		list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", commits[1], commits[2])
	if err == nil {
		return records[0], nil, nil
	}
	if !saidNo(err) || len(records) < 2 {
		return "", nil, err
	}
	for _, path := range records[1:] {
		// Git renames a file that is in the way of a directory.
		conflicts = append(conflicts, strings.TrimSuffix(strings.TrimSuffix(path, "~"+commits[1]), "~"+commits[2]))
	}
	slices.Sort(conflicts)
	return "", slices.Compact(conflicts), nil
}

// once decides an outcome and stores it under ref, unless one is there, and carries it out.
func (s *session) once(ctx context.Context, ref string, decide func(snapshot) (plan, error)) (Merged, error) {
	o, err := s.loadOutcome(ctx, ref)
	if err != nil {
		return Merged{}, err
	}
	if o.id != "" {
		if o.Before == o.After || s.written(o) {
			return o.Merged, nil
		}
		if err := s.resume(ctx, o); err != nil {
			return Merged{}, err
		}
		return o.Merged, s.finish(ctx, o)
	}
	var edits []edit
	err = s.twice(ctx, func() error {
		now, err := s.checkpoint(ctx, "")
		if err != nil {
			return err
		}
		p, err := decide(now)
		if err != nil {
			return err
		}
		if edits, err = s.git.edits(ctx, now.Tree, p.tree); err != nil {
			return err
		}
		o, err = s.storeOutcome(ctx, ref, now, p)
		return err
	})
	if err != nil {
		return Merged{}, err
	}
	crashpoint.At("git.merge-after-ref")
	if err := s.write(ctx, edits); err != nil {
		return Merged{}, err
	}
	crashpoint.At("git.merge-after-files")
	return o.Merged, s.finish(ctx, o)
}

// resume writes what an interrupted merge did not. Each file is as it was before,
// as it should be after, or edited since. The last kind is merged once more.
func (s *session) resume(ctx context.Context, o outcome) error {
	trees, err := s.git.trees(ctx, Change{o.Before, o.After})
	if err != nil {
		return err
	}
	var now snapshot
	look := func() (err error) { now, err = s.snapshot(ctx); return err }
	if err := s.twice(ctx, look); err != nil {
		return err
	}
	edits, err := s.git.edits(ctx, trees[0].From, trees[0].To)
	if err != nil {
		return err
	}
	since, err := s.git.edits(ctx, trees[0].From, now.Tree)
	if err != nil {
		return err
	}
	changed := make(map[string]entry, len(since))
	for _, e := range since {
		changed[e.path] = e.to
	}
	edited := false
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		current, ok := changed[e.path]
		edited = edited || ok && current != e.to
		return ok
	})
	if err := s.writeUnlessBlocked(ctx, now, edits); err != nil || !edited {
		return err
	}
	if err := look(); err != nil {
		return err
	}
	tree, conflicts, err := s.mergeTrees(ctx, now.Tree, trees[0])
	if err != nil {
		return err
	}
	if conflicts != nil {
		return editedSince(conflicts)
	}
	if edits, err = s.git.edits(ctx, now.Tree, tree); err != nil {
		return err
	}
	return s.writeUnlessBlocked(ctx, now, edits)
}

func (s *session) writeUnlessBlocked(ctx context.Context, now snapshot, edits []edit) error {
	blocked, err := s.obstacles(ctx, now, edits)
	if err != nil {
		return err
	}
	if blocked != nil {
		return editedSince(blocked)
	}
	return s.write(ctx, edits)
}

func editedSince(paths []string) error {
	return fmt.Errorf("an interrupted merge cannot be finished, because %q changed since; undo that and try again", paths)
}
