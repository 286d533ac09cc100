package git

import (
	"context"
	"fmt"
	"os"
	"strings"

	"akm/internal/crashpoint"
)

// outcome is a merge as its ref holds it: a commit whose message has the result,
// and whose parents keep every checkpoint of the merge reachable. With no changes
// to merge it is just the checkpoint.
type outcome struct {
	Merged
	// id is empty if the outcome is not stored.
	id string
	// HEAD moves between these two, if they differ.
	from, to head
}

// The lines of an outcome's message.
const (
	filesLine    = "files %s %s\n"
	headLine     = "head %q %q %q %q\n"
	conflictLine = "conflict %d %q\n"
)

func (s *session) storeOutcome(ctx context.Context, ref string, now snapshot, p plan) (o outcome, err error) {
	o = outcome{Merged: Merged{now.ID, now.ID, p.conflicts}, from: now.head, to: p.head}
	if p.tree != now.Tree || p.head != now.head {
		if o.After, err = s.git.commitWriter(ctx)(checkpointText(p.tree, p.head)); err != nil {
			return o, err
		}
	}
	if ref == "" {
		return o, nil
	}
	if o.id = o.After; len(p.keep) > 0 {
		// The ref tells two like merges of the same second apart.
		message := fmt.Appendf(nil, "akm merge %s\n\n"+filesLine+headLine,
			ref, o.Before, o.After, o.from.commit, o.from.branch, o.to.commit, o.to.branch)
		for i, paths := range o.Conflicts {
			for _, path := range paths {
				message = fmt.Appendf(message, conflictLine, i, path)
			}
		}
		parents := append([]string{o.After, o.Before}, p.keep...)
		if o.id, err = s.git.as(outcomeEmail).commitTree(ctx, p.tree, string(message), parents...); err != nil {
			return o, err
		}
	}
	crashpoint.At("git.merge-before-ref")
	return o, s.setRef(ctx, ref, o.id)
}

func (s *session) loadOutcome(ctx context.Context, ref string) (o outcome, err error) {
	if ref == "" {
		return o, nil
	}
	if o.id, err = s.git.resolve(ctx, ref); err != nil || o.id == "" {
		return o, err
	}
	stored, err := s.git.readCommit(ctx, o.id)
	if o.Before, o.After = o.id, o.id; err != nil || stored.email != outcomeEmail {
		return o, err
	}
	for line := range strings.Lines(stored.message + "\n") {
		switch word, _, _ := strings.Cut(line, " "); word {
		case "files":
			_, err = fmt.Sscanf(line, filesLine, &o.Before, &o.After)
		case "head":
			_, err = fmt.Sscanf(line, headLine, &o.from.commit, &o.from.branch, &o.to.commit, &o.to.branch)
		case "conflict":
			var i int
			var path string
			if _, err = fmt.Sscanf(line, conflictLine, &i, &path); o.Conflicts == nil {
				o.Conflicts = map[int][]string{}
			}
			o.Conflicts[i] = append(o.Conflicts[i], path)
		}
		if err != nil {
			return o, fmt.Errorf("reading %s: %w", ref, err)
		}
	}
	return o, nil
}

// written reports whether the outcome has been carried out in this life of the checkout.
func (s *session) written(o outcome) bool { return exists(s.state("written/" + o.id)) }

// finish follows the writing of the files.
func (s *session) finish(ctx context.Context, o outcome) error {
	if o.from != o.to {
		now, err := s.git.head(ctx)
		if err == nil && now == o.from {
			err = s.moveHead(ctx, o.to)
		}
		if err != nil {
			return err
		}
	}
	if o.id == "" || o.Before == o.After {
		return nil
	}
	if err := os.MkdirAll(s.state("written"), 0o777); err != nil {
		return err
	}
	return os.WriteFile(s.state("written/"+o.id), nil, 0o666)
}
