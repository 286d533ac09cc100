package salvage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"akm/journal/internal/parity"
)

// The server may read a block that nobody has asked for, and so nobody has
// checked. If that is damaged, two things keep the server from making it worse.
// The block is sealed, that is read-only, so the server cannot cut it. And it is
// held by a hard link, so it is still there if the server replaces or removes it.

const (
	sealedMode   = 0o400
	unsealedMode = 0o600
)

func (s *Stream) seal(number int) {
	s.state(number).sealed = os.Chmod(s.blockPath(number), sealedMode) == nil
}

// Unseal makes the blocks writable. A host that is killed leaves them sealed.
func (s *Stream) Unseal() {
	files, _ := os.ReadDir(s.blocksDir())
	for _, f := range files {
		if info, err := f.Info(); err == nil && info.Mode() == sealedMode && filepath.Ext(f.Name()) == Block {
			_ = os.Chmod(filepath.Join(s.blocksDir(), f.Name()), unsealedMode) // The host names what stays read-only.
		}
	}
}

// postpone seals and holds blocks in place of checking them. It fails where this process can write to
// read-only files, or the file system has no hard links.
func (s *Stream) postpone(numbers []int, found Inventory) bool {
	for i, number := range numbers {
		s.seal(number)
		if !refusesWrites(s.blockPath(number)) || os.Link(s.blockPath(number), s.heldPath(number)) != nil {
			for _, number := range numbers[:i] {
				s.release(number)
				delete(s.blocks, number)
			}
			return false
		}
		state := s.state(number)
		state.held, state.protected, state.checked = true, found[number], time.Time{}
	}
	return true
}

func refusesWrites(path string) bool {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		_ = f.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

func (s *Stream) release(number int) {
	_ = os.Remove(s.heldPath(number)) // The next Open deals with one that stays.
	s.state(number).held = false
}

// checkHeld returns ErrDamaged if the server has replaced or removed a held block
// that was damaged, and so may have dropped sound messages.
func (s *Stream) checkHeld(number int) error {
	held, heldErr := os.Stat(s.heldPath(number))
	now, err := os.Stat(s.blockPath(number))
	if replaced := heldErr == nil && (err != nil || !os.SameFile(held, now)); !replaced {
		return nil
	}
	return s.withBlock(s.heldPath(number), number, func(b *block, _ Stamp) error {
		if p, err := parity.Read(s.parityPath(number)); err == nil && p.Matches(b.content) || b.sound() {
			return nil
		}
		return ErrDamaged
	})
}

// restoreHeld lets go of the blocks that the last host held. One that was damaged
// and that the server replaced is first put back, to be repaired.
func (o *opening) restoreHeld() error {
	files, _ := os.ReadDir(o.ParityDir)
	for _, f := range files {
		name, isHeld := strings.CutSuffix(f.Name(), heldSuffix)
		number, err := strconv.Atoi(name)
		if !isHeld || err != nil {
			continue
		}
		o.all = true
		if err = o.checkHeld(number); errors.Is(err, ErrDamaged) {
			err = os.Rename(o.heldPath(number), o.blockPath(number))
		}
		if err != nil {
			return err
		}
		o.release(number)
	}
	return nil
}
