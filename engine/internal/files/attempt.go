package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"akm/engine/internal/machine"
	"akm/internal/crashpoint"
	"akm/internal/git"
	"akm/ir"
)

// recordPatience bounds how long an agent waits for a checkpoint that is only a
// record. A repository can be a whole home directory.
const recordPatience = 30 * time.Second

// Attempt is what a worker does with a checkout around one attempt.
type Attempt struct {
	Checkout Checkout `json:"checkout"`
	Number   int      `json:"number"`
	// Earlier has the unit's attempts that may have left changes, the latest first.
	Earlier []Earlier `json:"earlier,omitempty"`
	// Rewind has those changes undone. Otherwise they stay, as other work stands on them.
	Rewind bool `json:"rewind,omitempty"`
	// Own marks a checkout that only this unit uses and that nothing merges. It is removed if it is as it began.
	Own bool `json:"own,omitempty"`
	// Origin is the checkpoint that it began as, if that is known.
	Origin string `json:"origin,omitempty"`
}

// Earlier is an attempt, and the checkpoint at its end unless it was lost.
type Earlier struct {
	Number int    `json:"number"`
	After  string `json:"after,omitempty"`
}

// For returns what a claimed attempt needs, or nil if it has no checkpoints.
func For(s *machine.State, a *machine.Attempt) *Attempt {
	c, u := a.Checkout(), a.Unit
	if c == nil {
		return nil
	}
	plan := &Attempt{Checkout: Describe(s, c), Number: a.Number, Rewind: a.Rewindable(), Origin: c.Origin}
	plan.Own = s.Workspace == nil && u.Step.Spec.Unit != nil && u.Step.Spec.Isolated() && c.Name != ""
	// An attempt that only puts a reply into shape leaves the work as it is.
	for _, earlier := range slices.Backward(u.Attempts) {
		if earlier == a || earlier.Worker == nil || earlier.Unstarted || c.InPlace || !u.Misfit().IsZero() {
			continue
		}
		if ended := earlier.Ended; ended != nil && ended.Files != nil {
			plan.Earlier = append(plan.Earlier, Earlier{earlier.Number, ended.Files.After})
			break
		}
		plan.Earlier = append(plan.Earlier, Earlier{Number: earlier.Number})
	}
	return plan
}

// Visit is an attempt under way in its checkout.
type Visit struct {
	// Dir is where the attempt runs.
	Dir string
	// Note is what an agent must be told of the files, if anything.
	Note string

	plan *Attempt
	opened
	files *machine.AttemptFiles
	// tree is that of the checkpoint before, or empty if an earlier attempt's changes count as this one's.
	tree string
}

// Begin makes the checkout ready for an attempt that would otherwise run in dir. In
// the user's own checkout it never fails, since the checkpoints are only a record.
func (plan *Attempt) Begin(ctx context.Context, root, dir string) (*Visit, error) {
	v := &Visit{Dir: dir, plan: plan}
	if plan.Checkout.inPlace() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, recordPatience, fmt.Errorf("the checkpoint took over %s", recordPatience))
		defer cancel()
	}
	err := v.begin(ctx, root)
	if err != nil && plan.Checkout.inPlace() {
		if !errors.Is(err, git.ErrNoRepository) {
			v.note(ir.Warning, "checkpoint-failed", "the agent's changes to the files are not recorded: %v", err)
		}
		return v, nil
	}
	return v, err
}

func (v *Visit) begin(ctx context.Context, root string) (err error) {
	c := v.plan.Checkout
	if v.opened, err = c.open(ctx, root, v.Dir); err != nil {
		return err
	}
	if !c.inPlace() {
		if err := v.moveIn(); err != nil {
			return err
		}
	}
	files := &machine.AttemptFiles{Repo: v.repo}
	if err := v.rewind(ctx, files); err != nil {
		return fmt.Errorf("undoing the earlier attempt's changes: %w", err)
	}
	before, err := v.Checkpoint(ctx, c.ref("%d-before", v.plan.Number))
	if err != nil {
		return fmt.Errorf("taking a checkpoint of %s: %w", v.Checkout.Dir, err)
	}
	if files.Before == "" {
		files.Before, v.tree = before.ID, before.Tree
	}
	v.files = files
	crashpoint.At("files.begun")
	return nil
}

// moveIn has the attempt run at the same place in its checkout as it would in the user's.
// A directory outside the repository stays as it is.
func (v *Visit) moveIn() error {
	dir, err := filepath.EvalSymlinks(v.Dir)
	if err != nil {
		dir = v.Dir // It may exist only in the checkout.
	}
	if inside, err := filepath.Rel(v.repo, dir); err == nil && filepath.IsLocal(inside) {
		v.Dir = filepath.Join(v.Checkout.Dir, inside)
	}
	return os.MkdirAll(v.Dir, 0o777)
}

// rewind undoes what the latest earlier attempt did, of those that got as far as their work.
func (v *Visit) rewind(ctx context.Context, files *machine.AttemptFiles) error {
	for _, earlier := range v.plan.Earlier {
		before, err := git.Resolve(ctx, v.repo, v.plan.Checkout.ref("%d-before", earlier.Number))
		if err != nil {
			return err
		} else if before == "" {
			continue
		}
		if v.plan.Rewind {
			// The ref is the earlier attempt's, so that a rewind which was cut short is finished.
			undone, err := v.Rewind(ctx, v.plan.Checkout.ref("%d-rewound", earlier.Number), before, earlier.After)
			if err != nil || len(undone.Conflicts) == 0 {
				files.Rewound = earlier.Number
				return errors.Join(err, v.syncFiles(ctx, git.Change{From: undone.Before, To: undone.After}))
			}
		}
		if earlier.After == "" {
			files.Before = before
		}
		v.Note = "An earlier attempt at this step did not finish. Its changes to the files were left in place, because other work was done there meanwhile. Look at what is already there before you change it."
		v.note(ir.Info, "files-kept", "the changes of attempt %d were not undone, because other work was done in the checkout meanwhile", earlier.Number)
		break
	}
	return nil
}

// End takes the checkpoint that goes with the attempt's result.
func (v *Visit) End(ctx context.Context) (*machine.AttemptFiles, []ir.Notice) {
	if v.files == nil {
		return nil, v.notices
	}
	crashpoint.At("files.ending")
	v.files.TakenAt = time.Now().UnixNano()
	after, err := v.Checkpoint(ctx, v.plan.Checkout.ref("%d-after", v.plan.Number))
	if err == nil && after.Tree != v.tree {
		err = v.syncFiles(ctx, git.Change{From: v.files.Before, To: after.ID})
	}
	if err != nil {
		v.note(ir.Warning, "checkpoint-failed", "the files in %s have no checkpoint of this attempt: %v", v.Checkout.Dir, err)
		return v.files, v.notices
	}
	v.files.After, v.files.Changed = after.ID, after.Tree != v.tree
	if len(after.LeftOut) > 0 {
		v.note(ir.Warning, "files-left-out", "changes to these are not in the checkpoint, which has no unreadable file, no work inside a submodule or another repository, "+
			"and in your own checkout no file over %d MiB: %s", maxRecordedFile>>20, list(after.LeftOut))
	}
	if v.plan.Own {
		if kept, err := v.Remove(ctx, v.repo, cmp.Or(v.plan.Origin, v.files.Before), false); err != nil || len(kept) > 0 {
			v.note(ir.Info, "worktree-kept", "the checkout has changes, which are saved as %s, and is kept at %s", v.plan.Checkout.ref("%d-after", v.plan.Number), v.Checkout.Dir)
		}
	}
	crashpoint.At("files.ended")
	return v.files, v.notices
}
