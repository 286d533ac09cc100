package app

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/git"
)

// ChangedFile is the size of the change to one file.
type ChangedFile struct {
	Path string `json:"path"`
	// OldPath is set if the file was renamed.
	OldPath string `json:"oldPath,omitempty"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
}

func changedFiles(stats []git.FileStat) []ChangedFile {
	files := make([]ChangedFile, len(stats))
	for i, stat := range stats {
		files[i] = ChangedFile(stat)
	}
	return files
}

// FileChange is what a run, or a part of it, did to the files.
type FileChange struct {
	Files []ChangedFile `json:"files"`
	// Patch is as `git apply` takes it. One that is not UTF-8 is in RawPatch instead.
	Patch    string `json:"patch,omitempty"`
	RawPatch []byte `json:"patchBase64,omitempty"`
	// Cut says that the patch is only the beginning.
	Cut bool `json:"cut,omitempty"`
	// Error says why the checkpoints could not be read, where that fails no command.
	Error string `json:"error,omitempty"`
}

// Text is the patch, whether or not it is UTF-8.
func (c FileChange) Text() string { return c.Patch + string(c.RawPatch) }

// Size words the number of files and lines.
func (c FileChange) Size() string {
	var added, deleted int
	for _, file := range c.Files {
		added, deleted = added+file.Added, deleted+file.Deleted
	}
	return wording.ChangeSize(len(c.Files), added, deleted)
}

// RunChange is the result of "changes" and of "apply".
type RunChange struct {
	RunID  string `json:"runId"`
	StepID string `json:"stepId,omitempty"`
	FileChange
}

// ChangeOf reads the change of a run, or of one step of it. With statOnly it has no patch.
func (a *App) ChangeOf(ctx context.Context, name RunName, step string, statOnly bool) (RunChange, error) {
	return a.onLocalRun(ctx, name, func(report *view.Report) (r RunChange, err error) {
		limit := math.MaxInt
		if statOnly {
			limit = 0
		}
		r.StepID = step
		r.FileChange, err = readChange(ctx, report, step, limit)
		return r, err
	})
}

// Apply merges a run's change into the checkout that Dir is in, or changes nothing.
func (a *App) Apply(ctx context.Context, name RunName) (RunChange, error) {
	return a.onLocalRun(ctx, name, func(report *view.Report) (r RunChange, _ error) {
		stats, err := engine.Apply(ctx, report, a.Dir)
		if r.Files = changedFiles(stats); err == nil && report.State.Workspace != nil {
			if run, err := report.Brief(ctx); err == nil && run.Status != view.Completed {
				a.warnf("run %s has not completed, so this is its change as of its last checkpoint", run.ID)
			}
		}
		return r, err
	})
}

// onLocalRun refuses an imported run, whose paths are another machine's.
func (a *App) onLocalRun(ctx context.Context, name RunName, do func(*view.Report) (RunChange, error)) (RunChange, error) {
	return onStored(ctx, a, name, func(report *view.Report) (r RunChange, err error) {
		id := report.State.ID
		if report.Foreign {
			return r, diag.Errorf(diag.RunStateInvalid, "run %s was imported, and its checkpoints are in the repository where it ran", id)
		}
		r, err = do(report)
		r.RunID = id
		return r, err
	})
}

// CleanedRun lists the checkouts that a run had on disk.
type CleanedRun struct {
	RunID   string           `json:"runId"`
	Removed []string         `json:"removed"`
	Kept    []engine.Cleaned `json:"kept"`
}

// Clean removes a run's checkouts. Without force it keeps each that has a file which no checkpoint holds.
func (a *App) Clean(ctx context.Context, name RunName, force bool) (CleanedRun, error) {
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (CleanedRun, error) {
		r := CleanedRun{RunID: id, Removed: []string{}, Kept: []engine.Cleaned{}}
		all, err := e.Clean(ctx, id, force)
		for _, checkout := range all {
			if len(checkout.Unsaved) == 0 {
				r.Removed = append(r.Removed, checkout.Path)
			} else {
				r.Kept = append(r.Kept, checkout)
			}
		}
		return r, err
	})
}

// readChange has at most limit bytes of the patch.
func readChange(ctx context.Context, report *view.Report, step string, limit int) (FileChange, error) {
	edits, err := report.Edits(step)
	if err != nil {
		return FileChange{}, err
	}
	return ReadEdits(ctx, edits, limit)
}

// ReadEdits lists the changed files, and has at most limit bytes of their patch.
func ReadEdits(ctx context.Context, edits view.Edits, limit int) (c FileChange, _ error) {
	changes, err := edits.Read(ctx)
	if err != nil {
		return c, err
	}
	stats, err := changes.Stat(ctx)
	if c.Files = changedFiles(stats); err != nil || limit == 0 {
		return c, err
	}
	patch, cut, err := readPatch(ctx, changes, limit)
	if c.Cut = cut; utf8.Valid(patch) {
		c.Patch = string(patch)
	} else {
		c.RawPatch = patch
	}
	return c, err
}

// readPatch returns the whole lines among the first limit bytes of a patch, and whether there is more.
func readPatch(ctx context.Context, changes view.Changes, limit int) (patch []byte, cut bool, err error) {
	w := &boundedText{limit: limit}
	if err = changes.Patch(ctx, w); !w.full {
		return w.data, false, err
	}
	return w.data[:bytes.LastIndexByte(w.data, '\n')+1], true, nil
}

// boundedText fails the write that would take it past its limit.
type boundedText struct {
	data  []byte
	limit int
	full  bool
}

func (b *boundedText) Write(p []byte) (int, error) {
	n := min(len(p), b.limit-len(b.data))
	if b.data = append(b.data, p[:n]...); n < len(p) {
		b.full = true
		return n, errors.New("the patch is too long")
	}
	return n, nil
}

// maxAskedPatch bounds the patch that is shown with a question, in bytes.
const maxAskedPatch = 16 << 10

// changeSoFar is for the status of an unfinished run: the files that its workspace
// has changed, and while it asks for an approval also the patch. It is nil if there is none.
func changeSoFar(ctx context.Context, report *view.Report, run view.Run) *FileChange {
	limit := 0
	if slices.ContainsFunc(run.Next, func(a view.Advice) bool { return a.Action == "answer" }) {
		limit = maxAskedPatch
	}
	if report.Foreign || run.Status == view.Completed || run.Workspace == nil && limit == 0 {
		return nil
	}
	change, err := readChange(ctx, report, "", limit)
	if err != nil {
		return &FileChange{Files: []ChangedFile{}, Error: err.Error()}
	} else if len(change.Files) == 0 {
		return nil
	}
	return &change
}

// AttemptChange lists the files that one attempt changed.
type AttemptChange struct {
	Attempt int    `json:"attempt"`
	StepID  string `json:"stepId"`
	FileChange
}

// maxAttemptChanges bounds the attempts whose files "show" lists, since git is run for each.
const maxAttemptChanges = 200

// attemptChanges covers the latest attempts that changed files. Earlier counts the rest.
func attemptChanges(ctx context.Context, report *view.Report, attempts []view.Attempt) (all []AttemptChange, earlier int) {
	for _, attempt := range slices.Backward(attempts) {
		switch saved := attempt.Checkpoints; {
		case report.Foreign || saved == nil || !saved.Changed:
		case len(all) == maxAttemptChanges:
			earlier++
		default:
			stats, err := git.Stat(ctx, saved.Repo, git.Change{From: saved.Before, To: saved.After})
			change := AttemptChange{attempt.Number, attempt.StepID, FileChange{Files: changedFiles(stats)}}
			if err != nil {
				change.Error = err.Error()
			}
			all = append(all, change)
		}
	}
	slices.Reverse(all)
	return all, earlier
}
