package git

import (
	"context"
	"fmt"
	"strings"
)

// Commit commits what is uncommitted, if anything is, and puts HEAD and branch there,
// wherever HEAD was. The commit is unsigned, and the user's if git has an identity
// configured. With neither a commit nor a file, it returns nothing.
func (c Checkout) Commit(ctx context.Context, branch, message string) (commit string, err error) {
	s, err := c.open(ctx)
	if err != nil {
		return "", err
	}
	defer s.close()
	s.clearLocks()
	err = s.twice(ctx, func() error {
		now, err := s.snapshot(ctx)
		if err != nil {
			return err
		}
		committed, err := s.git.trees(ctx, Change{now.head.commit, now.Tree})
		if err != nil {
			return err
		}
		if commit = now.head.commit; committed[0].From != now.Tree {
			git := s.git.with("user.useConfigOnly=true")
			if git.run(ctx, "var", "GIT_AUTHOR_IDENT") != nil || git.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
				git = git.as(plainEmail)
			}
			commit, err = git.commitTree(ctx, now.Tree, message, commit)
		}
		if err != nil || commit == "" {
			return err
		}
		return s.moveHead(ctx, head{commit, branchRef(branch)})
	})
	if err != nil {
		return "", fmt.Errorf("committing to %s: %w", branch, err)
	}
	return commit, nil
}

func branchRef(branch string) string {
	if branch == "" {
		return ""
	}
	return "refs/heads/" + strings.TrimPrefix(branch, "refs/heads/")
}
