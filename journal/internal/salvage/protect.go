package salvage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"akm/journal/internal/parity"
)

// syncedAfter is well past the two minutes within which the server syncs a
// block. It opens the block for writing to do so, which a seal would refuse.
const syncedAfter = 5 * time.Minute

// protect writes a block's parity. It keeps the old one if the block is damaged.
func (s *Stream) protect(b *block, number int, stamp Stamp) error {
	c, sound := b.describe()
	if !sound {
		return ErrDamaged
	}
	if err := s.writeParity(s.parityPath(number), parity.Encode(b.content, c.encode())); err != nil {
		return err
	}
	state := s.state(number)
	state.protected, state.contents, state.checked = stamp, c, time.Now()
	return nil
}

func (s *Stream) protectIfChanged(number int, stamp Stamp) error {
	state := s.state(number)
	if _, err := os.Stat(s.parityPath(number)); err == nil && state.protected == stamp {
		return nil
	}
	if state.held {
		if err := s.checkHeld(number); err != nil {
			return err
		}
		s.release(number)
	}
	if state.sealed {
		_ = os.Chmod(s.blockPath(number), unsealedMode) // It is sealed again, or reported by the next host.
		state.sealed = false
	}
	return s.withBlock(s.blockPath(number), number, func(b *block, stamp Stamp) error { return s.protect(b, number, stamp) })
}

// ProtectFull writes parity for the blocks that the running server has filled,
// and seals them. It returns ErrDamaged if one of them is.
func (s *Stream) ProtectFull(ctx context.Context) error {
	found, err := s.take()
	if err != nil || len(found) == 0 {
		return err
	}
	for _, number := range found.newestFirst()[1:] {
		if ctx.Err() != nil {
			break
		}
		s.mu.Lock()
		err := s.protectIfChanged(number, found[number])
		if err == nil && !s.state(number).sealed && time.Since(time.Unix(0, s.state(number).protected.Modified)) > syncedAfter {
			s.seal(number)
		}
		s.mu.Unlock()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil //nolint:nilerr // The blocks that a stop leaves out are for Close.
}

// Close is called once the server has stopped. It takes the messages of pruned
// runs out of every file, brings the parity up to date, and returns what the
// next Open needs. The records' stream deletes from pruned any run that has no
// tombstone, as in a copy of a store that was made during a prune.
func (s *Stream) Close(pruned map[string]bool) (Inventory, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.Unseal()
	for number, state := range s.blocks {
		if !state.held {
			continue
		}
		if err := s.checkHeld(number); err != nil {
			return nil, err
		}
		s.release(number)
	}
	if err := s.erase(pruned); err != nil {
		return nil, err
	}
	found, err := s.take()
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	var faults error
	for number, stamp := range found {
		needed[s.parityPath(number)] = true
		faults = errors.Join(faults, s.protectIfChanged(number, stamp))
	}
	if summary, err := os.ReadFile(s.summaryPath()); err == nil {
		needed[s.summaryParity()] = true
		faults = errors.Join(faults, s.writeParity(s.summaryParity(), parity.Encode(summary, nil)))
	}
	files, _ := os.ReadDir(s.ParityDir)
	for _, f := range files {
		if path := filepath.Join(s.ParityDir, f.Name()); !needed[path] {
			faults = errors.Join(faults, os.Remove(path))
		}
	}
	return found, faults
}
