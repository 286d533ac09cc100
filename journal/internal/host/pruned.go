package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"akm/journal/internal/receipt"
)

const (
	// prunedFolder, among the receipts, has an empty file for each pruned run
	// whose bytes may still be in a block.
	prunedFolder = "pruned.runs"
	// unfinishedSuffix marks a run of which the server may still have messages.
	unfinishedSuffix = ".unfinished"
)

func prunedDir(dir string) string       { return filepath.Join(dir, receipt.Folder, prunedFolder) }
func prunedPath(dir, run string) string { return filepath.Join(prunedDir(dir), run) }

// NotePruning notes that a run has its tombstone, and is about to be purged.
func NotePruning(dir, run string) error {
	if err := os.MkdirAll(prunedDir(dir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(prunedPath(dir, run)+unfinishedSuffix, nil, 0o600)
}

// NotePruned has the next clean stop erase a run that has been purged.
func NotePruned(dir, run string) error {
	err := os.Rename(prunedPath(dir, run)+unfinishedSuffix, prunedPath(dir, run))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Another prune of the run came first.
	}
	return err
}

// Pruned returns the runs that wait to be erased, and those whose purge may be unfinished.
func Pruned(dir string) (runs, unfinished []string) {
	files, _ := os.ReadDir(prunedDir(dir))
	for _, f := range files {
		if run, ok := strings.CutSuffix(f.Name(), unfinishedSuffix); ok {
			unfinished = append(unfinished, run)
		} else {
			runs = append(runs, run)
		}
	}
	return runs, unfinished
}

// AwaitsErasure reports whether Pruned has the run among those that wait.
func AwaitsErasure(dir, run string) bool {
	_, err := os.Stat(prunedPath(dir, run))
	return err == nil
}

func forgetPruned(dir string, runs []string) (err error) {
	for _, run := range runs {
		note, _ := LogLost(dir, run)
		err = errors.Join(err, os.RemoveAll(note), os.Remove(prunedPath(dir, run)))
	}
	return err
}
