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
		if now, err = s.checkpoint(ctx); err != nil || ref == "" {
			return err
		}
		crashpoint.At("git.checkpoint-before-ref")
		return s.setRef(ctx, ref, now.ID)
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

// checkpoint commits the files as they stand, under no ref.
func (s *session) checkpoint(ctx context.Context) (snapshot, error) {
	now, err := s.snapshot(ctx)
	if err == nil {
		now.ID, err = s.git.commitCheckpoint(ctx, now.Tree, now.head)
	}
	return now, err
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
