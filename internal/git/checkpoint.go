package git

import (
	"context"
	"fmt"
	"os"

	"akm/internal/crashpoint"
)

// Saved is a checkpoint.
type Saved struct {
	ID, Tree string
	// LeftOut names what it does not hold as it is, though git does not ignore it: files that
	// are too large or unreadable, nested repositories, and submodules with uncommitted changes.
	LeftOut []string
}

// Checkpoint durably stores the files under ref. It needs no identity, and
// neither changes nor locks the real index, HEAD or any branch.
func (c Checkout) Checkpoint(ctx context.Context, ref string) (Saved, error) {
	s, err := c.open(ctx)
	if err != nil {
		return Saved{}, err
	}
	defer s.close()
	var now snapshot
	err = s.twice(ctx, func() (err error) {
		now, err = s.checkpoint(ctx, ref)
		return err
	})
	if err != nil {
		return Saved{}, fmt.Errorf("saving a checkpoint: %w", err)
	}
	crashpoint.At("git.checkpoint-after-ref")
	return now.Saved, nil
}

// Alias durably gives an earlier checkpoint another ref.
func (c Checkout) Alias(ctx context.Context, ref, id string) (Saved, error) {
	s, err := c.open(ctx)
	if err != nil {
		return Saved{}, err
	}
	defer s.close()
	earlier, err := s.git.readCommit(ctx, id)
	if err == nil {
		err = s.setRef(ctx, ref, id)
	}
	return Saved{ID: id, Tree: earlier.tree}, err
}

// checkpoint commits the files as they stand, under ref unless that is empty.
func (s *session) checkpoint(ctx context.Context, ref string) (now snapshot, err error) {
	u, err := s.survey(ctx)
	if err != nil {
		return now, err
	}
	// What remains is one command after another, so the last two start now.
	writeCommit, updateRef := s.git.commitWriter(ctx), s.git.awaiting(ctx, updateRefs...)
	defer func() {
		_, _ = writeCommit("")
		_, _ = updateRef("")
	}()
	if now, err = u.snapshot(ctx); err == nil {
		now.ID, err = writeCommit(checkpointText(now.Tree, now.head))
	}
	if err != nil || ref == "" {
		return now, err
	}
	crashpoint.At("git.checkpoint-before-ref")
	return now, s.pointRef(updateRef, ref, now.ID)
}

// twice tries once more without the private index, which a crash may have torn,
// and whose objects git gc prunes if no ref holds them.
func (s *session) twice(ctx context.Context, try func() error) error {
	if err := try(); err == nil || ctx.Err() != nil {
		return err
	}
	if err := os.RemoveAll(s.state("index")); err != nil {
		return err
	}
	return try()
}
