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
	// Continues is the one of those, or of the attempts before them, whose conversation this one
	// goes on in. The changes then stay, unless the agent has to start over after all.
	Continues int `json:"continues,omitempty"`
	// Since lists the attempts from that one on. Restore, if set, is the checkpoint that it ended
	// with, which may be put back since only those have worked here.
	Since   []int  `json:"since,omitempty"`
	Restore string `json:"restore,omitempty"`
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
	plan := &Attempt{Checkout: Describe(s, c), Number: a.Number, Rewind: a.Rewindable() && !c.InPlace, Origin: c.Origin}
	plan.Own = s.Workspace == nil && u.Step.Spec.Unit != nil && u.Step.Spec.Isolated() && c.Name != ""
	if from := a.Follows; from != nil && from.Unit == u {
		plan.Continues = from.Number
		for _, earlier := range u.Attempts {
			if earlier.Number >= from.Number && earlier != a {
				plan.Since = append(plan.Since, earlier.Number)
			}
		}
		if from.Ended != nil && from.Ended.Files != nil && a.Undisturbed(from) {
			plan.Restore = from.Ended.Files.After
		}
	}
	// An attempt that only puts a reply into shape leaves the work as it is.
	for _, earlier := range slices.Backward(u.Attempts) {
		if earlier == a || earlier.Worker == nil || earlier.Unstarted || !u.Misfit().IsZero() {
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

	plan *Attempt
	// rewound means that the files lack the changes of the unit's earlier attempts.
	rewound bool
	opened
	files *machine.AttemptFiles
	// tree is that of the checkpoint before.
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
	if v.plan.Continues != 0 {
		if err := v.goOn(ctx); err != nil || !v.rewound {
			return err
		}
	}
	return v.startOver(ctx)
}

// Rewound reports whether the changes of the unit's earlier attempts have been undone.
func (v *Visit) Rewound() bool { return v.rewound }

// StartOver undoes the earlier attempts' changes after all, where that can be done.
func (v *Visit) StartOver(ctx context.Context) error {
	if v.plan.Continues == 0 || v.rewound || v.files == nil || v.plan.Checkout.inPlace() {
		return nil
	}
	return v.startOver(ctx)
}

func (v *Visit) startOver(ctx context.Context) error {
	files := &machine.AttemptFiles{Repo: v.repo}
	earlier, before, err := v.latestBegun(ctx)
	if err == nil && before != "" && v.plan.Rewind {
		// The ref is the earlier attempt's, so that a rewind which was cut short is finished.
		if v.rewound, err = v.rewind(ctx, v.plan.Checkout.ref("%d-rewound", earlier.Number), before, earlier.After); v.rewound {
			files.Rewound = earlier.Number
		}
	}
	if err != nil {
		return fmt.Errorf("undoing the earlier attempt's changes: %w", err)
	}
	if before != "" && !v.rewound && earlier.After == "" {
		files.Before = before
	}
	if before != "" && !v.rewound && !v.plan.Checkout.inPlace() {
		v.note(ir.Info, "files-kept", "the changes of attempt %d were not undone, because other work was done in the checkout meanwhile", earlier.Number)
	}
	return v.enter(ctx, files)
}

// goOn leaves the files as the agent's conversation knows them. If a later attempt has
// undone that work, it is put back, or else the visit counts as rewound.
func (v *Visit) goOn(ctx context.Context) error {
	for i := 0; i < len(v.plan.Since) && !v.rewound && !v.plan.Checkout.inPlace(); i++ {
		undone, err := git.Resolve(ctx, v.repo, v.plan.Checkout.ref("%d-rewound", v.plan.Since[i]))
		if err != nil {
			return err
		}
		v.rewound = undone != ""
	}
	if v.rewound && v.plan.Restore != "" {
		restored, err := v.rewind(ctx, v.plan.Checkout.ref("%d-restored", v.plan.Number), v.plan.Restore, "")
		if err != nil {
			return fmt.Errorf("putting back the changes of attempt %d: %w", v.plan.Continues, err)
		}
		v.rewound = !restored
	}
	earlier, before, err := v.latestBegun(ctx)
	if err != nil || v.rewound {
		return err
	}
	files := &machine.AttemptFiles{Repo: v.repo}
	// Then one change has all that the conversation did, and a later rewind undoes all of it.
	if before != "" && (v.plan.Rewind || earlier.After == "") {
		files.Before, files.Includes = before, earlier.Number
	}
	return v.enter(ctx, files)
}

// latestBegun returns the latest earlier attempt of those that got as far as their work,
// and the checkpoint that its change starts from, which is empty if there is none.
func (v *Visit) latestBegun(ctx context.Context) (earlier Earlier, before string, err error) {
	for _, earlier = range v.plan.Earlier {
		if before, err = git.Resolve(ctx, v.repo, v.plan.Checkout.ref("%d-before", earlier.Number)); err != nil || before != "" {
			break
		}
	}
	return earlier, before, err
}

// rewind undoes what lies between two checkpoints, and reports false if that conflicts with other work.
func (v *Visit) rewind(ctx context.Context, ref, before, after string) (bool, error) {
	undone, err := v.Rewind(ctx, ref, before, after)
	if err != nil || len(undone.Conflicts) > 0 {
		return false, err
	}
	return true, v.syncFiles(ctx, git.Change{From: undone.Before, To: undone.After})
}

// enter puts the start of the attempt's change under its ref: files.Before, or else the files as they stand.
func (v *Visit) enter(ctx context.Context, files *machine.AttemptFiles) (err error) {
	ref := v.plan.Checkout.ref("%d-before", v.plan.Number)
	var before git.Saved
	if files.Before == "" {
		before, err = v.Checkpoint(ctx, ref)
	} else {
		before, err = v.Alias(ctx, ref, files.Before)
	}
	if err != nil {
		return fmt.Errorf("taking a checkpoint of %s: %w", v.Checkout.Dir, err)
	}
	files.Before, v.tree, v.files = before.ID, before.Tree, files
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
