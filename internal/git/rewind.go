package git

import (
	"cmp"
	"context"
	"fmt"
)

// Rewind undoes what an attempt did between two checkpoints, all or nothing, and keeps
// the edits made since. An empty after means the files as they stand. If the attempt moved
// HEAD and nothing has since, HEAD, its branch and the real index go back too, and the
// attempt's commits stay reachable from ref. It is idempotent by ref, as Merge is.
func (c Checkout) Rewind(ctx context.Context, ref, before, after string) (Merged, error) {
	s, err := c.open(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer s.close()
	s.clearLocks()
	merged, err := s.once(ctx, ref, func(now snapshot) (plan, error) {
		after := cmp.Or(after, now.ID)
		p, err := s.planMerge(ctx, now, []Change{{From: after, To: before}}, true)
		if err == nil && p.conflicts == nil && before != "" {
			p.head, err = s.rewoundHead(ctx, now.head, before, after)
		}
		return p, err
	})
	if err != nil {
		return Merged{}, fmt.Errorf("rewinding the files: %w", err)
	}
	return merged, nil
}

// rewoundHead returns where HEAD belongs after a rewind.
func (s *session) rewoundHead(ctx context.Context, now head, before, after string) (head, error) {
	start, err := s.git.readCommit(ctx, before)
	if err != nil {
		return now, err
	}
	// A plain commit names no branch.
	if start.email != checkpointEmail {
		start.head.branch = now.branch
	}
	if start.head == now {
		return now, nil
	}
	end, err := s.git.readCommit(ctx, after)
	if err != nil || end.head.commit != now.commit {
		return now, err
	}
	if end.email == checkpointEmail && end.head.branch != now.branch {
		if s.ours() && start.head.branch == end.head.branch && (start.head.commit != "" || now.branch != "") {
			// The checkpoints are those of the run that this one was forked from.
			return head{start.head.commit, now.branch}, nil
		}
		return now, nil
	}
	if start.head.branch == now.branch || start.head.branch == "" {
		return start.head, nil
	}
	// The attempt left its branch. That may go back only if no commit is lost by it.
	tip, err := s.git.resolve(ctx, start.head.branch)
	if err == nil && tip != "" && tip != start.head.commit {
		if now.commit == "" {
			return now, nil
		}
		if err = s.git.run(ctx, "merge-base", "--is-ancestor", tip, now.commit); saidNo(err) {
			return now, nil
		}
	}
	return start.head, err
}
