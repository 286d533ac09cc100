package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"akm/engine"
	"akm/internal/diag"
	"akm/journal"
)

// JournalInfo says where the store is and what it holds.
type JournalInfo struct {
	Exists bool `json:"exists"`
	journal.Info
}

// DescribeJournal creates no store.
func (a *App) DescribeJournal(ctx context.Context) (r JournalInfo, err error) {
	dirs, err := a.Dirs()
	if err != nil {
		return r, err
	}
	r.Dir = dirs.Journal()
	err = a.WithStore(ctx, nil, func(e *engine.Engine) (err error) {
		r.Exists = true
		r.Info, err = e.Journal().Info(ctx)
		return err
	})
	return r, err
}

// StopJournal stops the journal's host now.
func (a *App) StopJournal(ctx context.Context) error {
	return a.WithStore(ctx, nil, func(e *engine.Engine) error { return e.Journal().StopHost(ctx) })
}

// Verified is the number of runs that were replayed, and the damage found.
type Verified struct {
	Runs    int             `json:"runs"`
	Damaged []engine.Damage `json:"damaged"`
	// DamagedBlocks stay listed until they are deleted, whether or not a run has suffered.
	DamagedBlocks []string `json:"damagedBlocks,omitempty"`
}

// VerifyJournal checks every block and replays every run.
func (a *App) VerifyJournal(ctx context.Context) (Verified, error) {
	result := Verified{Damaged: []engine.Damage{}}
	err := a.WithStore(ctx, nil, func(e *engine.Engine) (err error) {
		if result.Runs, result.Damaged, err = e.Verify(ctx); err != nil {
			return err
		}
		info, err := e.Journal().Info(ctx)
		result.DamagedBlocks = info.DamagedBlocks
		return err
	})
	return result, err
}

// Backup is a file that holds the whole store.
type Backup struct {
	Path  string `json:"path"`
	Bytes uint64 `json:"bytes"`
}

// BackUpJournal verifies the store, and writes it to a file. Runs may go on meanwhile.
func (a *App) BackUpJournal(ctx context.Context, path string) (r Backup, err error) {
	noStore := diag.Errorf(diag.FileNotFound, "there is no store yet").WithHint("`akm journal info` shows where it is looked for.")
	if err := a.WithStore(ctx, noStore, func(e *engine.Engine) error { return backUp(ctx, e, a.path(path)) }); err != nil {
		return r, err
	}
	info, err := os.Stat(a.path(path))
	if err != nil {
		return r, err
	}
	return Backup{path, uint64(info.Size())}, nil
}

func backUp(ctx context.Context, e *engine.Engine, path string) error {
	var faults []string
	_, damaged, err := e.Verify(ctx)
	if diag.CodeOf(err) == diag.JournalDamaged {
		faults = append(faults, err.Error())
	} else if err != nil {
		return err
	}
	for _, damage := range damaged {
		if !strings.Contains(damage.Error, damage.RunID) {
			damage.Error = "run " + damage.RunID + ": " + damage.Error
		}
		faults = append(faults, damage.Error)
	}
	if len(faults) > 0 {
		return backUpDamaged(ctx, e, path, strings.Join(faults, "\n"))
	}
	err = e.Journal().BackupFile(ctx, path, true)
	_, pathFault := errors.AsType[*os.PathError](err)
	_, renameFault := errors.AsType[*os.LinkError](err)
	if (pathFault || renameFault) && diag.CodeOf(err) == "" {
		return diag.Errorf(diag.InvalidFlagValue, "cannot write %s: %w", path, err)
	}
	return err
}

// backUpDamaged saves what is left of a store, but never over a file, which may
// be the last sound backup. It always returns an error.
func backUpDamaged(ctx context.Context, e *engine.Engine, path, faults string) error {
	err := fs.ErrExist
	if _, missing := os.Lstat(path); missing != nil {
		err = e.Journal().BackupFile(ctx, path, false)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return diag.Errorf(diag.JournalDamaged, "the journal is damaged, so %s was not replaced:\n%s", path, faults).
			WithHint("Keep that file: it may have those runs whole. To save what is left, back up under a new name.")
	case err != nil:
		return diag.Errorf(diag.JournalDamaged, "the journal is damaged, and %s could not be written (%w):\n%s", path, err, faults).
			WithHint("Keep your earlier backups: they may have those runs whole.")
	default:
		return diag.Errorf(diag.JournalDamaged, "wrote %s with what is left of a damaged journal:\n%s", path, faults).
			WithHint("The other runs in it are whole. Keep your earlier backups: they may have these whole too.")
	}
}

// Restored is a store that was made from a backup. Dir is empty for a cluster.
type Restored struct {
	Path   string `json:"path"`
	Dir    string `json:"dir,omitempty"`
	Former string `json:"formerStore,omitempty"`
}

// RestoreJournal makes the store from a backup. With force it moves an existing one aside.
func (a *App) RestoreJournal(ctx context.Context, path string, force bool) (r Restored, err error) {
	options, err := a.journalOptions()
	if err != nil {
		return r, err
	}
	file, err := os.Open(a.path(path))
	if err != nil {
		return r, diag.Errorf(diag.FileNotFound, "%w", err)
	}
	defer func() { _ = file.Close() }()
	if r.Path = path; options.Cluster.URL == "" {
		r.Dir = options.Dir
	}
	r.Former, err = journal.Restore(ctx, options, file, force)
	return r, err
}
