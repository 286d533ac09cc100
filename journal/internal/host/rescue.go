package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"akm/journal/internal/layout"
	"akm/journal/internal/receipt"
	"akm/journal/internal/salvage"
)

const (
	// IndexSound is the receipt that says that every run is in the index. A host
	// that has cause to doubt it removes it.
	IndexSound = "index-sound"
	// inventoryReceipt lists the blocks of each stream as a clean stop left them.
	inventoryReceipt = "inventory"
)

// Damaged returns the paths of what has been kept of damaged or missing blocks.
func Damaged(dir string) (paths []string) {
	files, _ := os.ReadDir(asideDir(dir))
	for _, f := range files {
		if suffix := filepath.Ext(f.Name()); suffix == salvage.Block || suffix == salvage.Missing {
			paths = append(paths, filepath.Join(asideDir(dir), f.Name()))
		}
	}
	return paths
}

// LogLost reports whether damaged chunks were taken out of a run's log, and
// which file says so.
func LogLost(dir, run string) (note string, lost bool) {
	note = filepath.Join(asideDir(dir), layout.Token(run)+".log-lost")
	_, err := os.Stat(note)
	return note, err == nil
}

// rescue repairs damage before the server starts. The server would cut a damaged block short, and
// treat a stream with bad metadata as missing.
func (h *host) rescue() error {
	dir, receipts := h.dir, receipt.In(h.dir)
	if !Exists(dir) {
		return removeTraces(dir)
	}
	if repaired, err := repairFormat(dir); err != nil {
		return err
	} else if repaired {
		h.noteRepair(formatPath(dir))
	}
	// Blocks of another format may have another layout, and would look damaged.
	established, err := checkFormat(dir)
	if err != nil {
		return err
	}
	var left inventory
	if !h.lock.stoppedCleanly || json.Unmarshal(receipts.Get(inventoryReceipt), &left) != nil || left.Streams == nil {
		left = inventory{}
		receipts.Remove(IndexSound)
	}
	for _, stream := range h.streams {
		stream.Unseal()
	}
	if err := checkWritable(dir); err != nil {
		return err
	}
	for _, config := range layout.Streams() {
		if config.Storage != jetstream.FileStorage {
			continue
		}
		files := filepath.Join(streamsDir(dir), config.Name)
		if established || holdsMessages(files) {
			if kept, err := salvage.Metadata(files, asideDir(dir), config); err != nil {
				return fmt.Errorf("check the metadata of %s: %w", config.Name, err)
			} else if kept != "" {
				h.noteRepair(filepath.Join(files, "meta.inf"))
			}
		}
		found, err := h.streams[config.Name].Open(left.Streams[config.Name], h.lock.recheck)
		h.noteRepair(found.Repaired...)
		for _, loss := range found.Losses {
			h.log.Errorf("A block of %s is damaged or missing. Any sound messages stay in the store; see %s", config.Name, loss.Kept)
			noteLoss(dir, config.Name, loss)
		}
		if err != nil {
			return fmt.Errorf("check the blocks of %s: %w", config.Name, err)
		}
	}
	receipts.Remove(inventoryReceipt)
	return nil
}

// checkWritable reports a read-only store now. The server would fail only at a later write, with no
// clear message.
func checkWritable(dir string) error {
	return filepath.WalkDir(filepath.Join(dir, "jetstream"), func(path string, _ fs.DirEntry, _ error) error {
		if err := unix.Access(path, unix.R_OK|unix.W_OK); errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
			return Explain(dir, &fs.PathError{Op: "write", Path: path, Err: err})
		}
		return nil
	})
}

// noteLoss records the losses that reading a run would not show.
func noteLoss(dir, stream string, loss salvage.Loss) {
	switch stream {
	case layout.Index:
		receipt.In(dir).Remove(IndexSound)
	case layout.Logs:
		for _, subject := range loss.Subjects {
			note, _ := LogLost(dir, subject[strings.LastIndexByte(subject, '.')+1:])
			_ = os.WriteFile(note, fmt.Appendln(nil, loss.Kept), 0o600) // The block itself is kept and reported.
		}
	}
}
