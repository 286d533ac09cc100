package files

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"akm/internal/git"
)

// maxSyncedFiles is how many files are synced one by one, before it is quicker to sync all.
const maxSyncedFiles = 200

// syncFiles puts the working files that a change touched on disk. Otherwise a power cut
// could take back the work of a step that the journal has as done.
func (o opened) syncFiles(ctx context.Context, change git.Change) error {
	if change.From == change.To {
		return nil
	}
	stats, err := git.Stat(ctx, o.repo, change)
	if err != nil {
		return err
	} else if len(stats) > maxSyncedFiles {
		return syncFileSystem(o.Dir)
	}
	paths := map[string]bool{".": true}
	for _, stat := range stats {
		for _, path := range []string{stat.Path, stat.OldPath} {
			for path = filepath.Clean(path); !paths[path]; path = filepath.Dir(path) {
				paths[path] = true
			}
		}
	}
	for path := range paths {
		// What does not open is deleted or a link, and so is in its directory's sync.
		if file, missing := os.OpenFile(filepath.Join(o.Dir, path), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0); missing == nil {
			err = errors.Join(err, file.Sync(), file.Close())
		}
	}
	return err
}
