package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"akm/journal/internal/host"
	"akm/journal/internal/layout"
)

const originTable, originGroup, originKey = "store", "self", "origin"

// Origin says when a store was restored from a backup, or was found to be a copy
// of another's files. The original may have gone on since. It is zero for a store
// that is neither.
type Origin struct {
	At time.Time `json:"at,omitzero"`
	// Seq is that of the last record that came from the original.
	Seq uint64 `json:"seq,omitempty"`
}

// Holds reports whether a run with this head has had no record since the store was restored or copied.
func (o Origin) Holds(head Head) bool { return head.Count > 0 && head.Seq <= o.Seq }

type originRow struct {
	Origin
	Place place `json:"place,omitzero"`
}

// place is where an embedded store lies. A store that has moved keeps its inode,
// and one on a file system that renumbers inodes keeps its path.
type place struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
}

func (p place) isCopyOf(old place) bool {
	return p != place{} && old != place{} && p.Path != old.Path && p.Inode != old.Inode
}

// Origin returns the store's origin. It must be called before a record is
// appended: that is how a copy is noticed, and how a later one can be.
func (j *Journal) Origin(ctx context.Context) (Origin, error) {
	for {
		if origin, err := j.readOrigin(ctx); !errors.Is(err, ErrFenced) {
			return origin, err
		}
	}
}

func (j *Journal) readOrigin(ctx context.Context) (Origin, error) {
	here, err := j.place()
	if err != nil {
		return Origin{}, err
	}
	row, err := j.Table(originTable).Get(ctx, originGroup, originKey)
	if err != nil {
		return Origin{}, err
	}
	var stored originRow
	if row.Seq != 0 {
		if err := json.Unmarshal(row.Data, &stored); err != nil {
			return Origin{}, fmt.Errorf("reading the store's origin: %w", err)
		}
	}
	if stored.Place == here {
		return stored.Origin, nil
	}
	if here.isCopyOf(stored.Place) {
		records, err := j.link.State(ctx, layout.Records, "")
		if err != nil {
			return Origin{}, err
		}
		stored.Origin = Origin{At: time.Now(), Seq: records.Last}
	}
	stored.Place = here
	data, err := json.Marshal(stored)
	if err == nil {
		_, err = j.Table(originTable).Put(ctx, originGroup, originKey, row.Seq, data)
	}
	return stored.Origin, err
}

// place is zero on a cluster.
func (j *Journal) place() (place, error) {
	if j.cluster != nil {
		return place{}, nil
	}
	var stat unix.Stat_t
	path, err := filepath.EvalSymlinks(j.dir)
	if err == nil {
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		return place{}, host.Explain(j.dir, err)
	}
	return place{Path: path, Inode: stat.Ino}, nil
}
