package salvage

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/oklog/ulid/v2"

	"akm/journal/internal/parity"
)

// Suffixes of the files that are kept aside.
const (
	// Block is a damaged block, whole.
	Block = ".blk"
	// Missing is an empty file that marks a block that has disappeared.
	Missing = ".missing"
	// tornTail is an incomplete last message, as a crash in mid-write leaves.
	tornTail = ".torn"
	// badMetadata is a stream's damaged metadata, and then its checksum.
	badMetadata = ".meta"
)

// recentBytes is how much of a stream's end is checked at every start.
const recentBytes = 16 << 20

// Findings is the damage that was found.
type Findings struct {
	// Repaired lists the files that are whole again.
	Repaired []string
	Losses   []Loss
}

// Loss is a block that was found missing, or damaged beyond repair.
type Loss struct {
	// Kept is its path among the files kept aside.
	Kept string
	// Subjects are those that can be made out in the bad bytes. They may be wrong.
	Subjects []string
}

// opening is one call of Open.
type opening struct {
	*Stream
	Findings
	left Inventory
	// all means that every block must be checked, since the server may read them all as it starts.
	all bool
	// unseen means that no server can have read damage that is found now.
	unseen bool
}

// Open makes the stream fit for the server, given its blocks as Close left them,
// or nil. Unless all is set or it finds a fault, it seals the old blocks and
// leaves them to Check.
func (s *Stream) Open(left Inventory, all bool) (Findings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = time.Now()
	o := opening{Stream: s, left: left, all: all || s.Whole, unseen: s.Whole && left != nil && !all}
	err := o.run()
	return o.Findings, err
}

func (o *opening) run() error {
	if err := o.restoreHeld(); err != nil {
		return err
	}
	found, err := o.take()
	if err != nil {
		return err
	}
	for _, number := range o.left.newestFirst() {
		if _, ok := found[number]; !ok {
			kept := o.keepAs(number) + Missing
			if err := writeSynced(kept, nil); err != nil {
				return err
			}
			o.Losses = append(o.Losses, Loss{Kept: kept})
		}
	}
	o.all = o.all || !maps.Equal(found, o.left)
	if len(o.left) > 0 {
		if err := o.mendSummary(); err != nil {
			return err
		}
	}
	numbers := found.newestFirst()
	var checked int64
	for i, number := range numbers {
		if checked += found[number].Size; i > 1 && checked > recentBytes && !o.all {
			if o.postpone(numbers[i:], found) {
				return nil
			}
			o.all = true
		}
		err := o.withBlock(o.blockPath(number), number, func(b *block, stamp Stamp) error { return o.mend(b, number, stamp, i == 0) })
		if err != nil {
			return err
		}
		// The server drops an empty newest block, and then writes to the one before.
		if i > 1 && o.state(number).protected == found[number] {
			o.seal(number)
		}
	}
	return nil
}

func (s *Stream) keepAs(number int) string {
	return filepath.Join(s.Aside, s.blockName(number)+"-"+ulid.Make().String())
}

// mendSummary repairs the summary that Close left. The server refuses one that stays damaged.
func (o *opening) mendSummary() error {
	content, err := os.ReadFile(o.summaryPath())
	p, parityErr := parity.Read(o.summaryParity())
	if errors.Is(parityErr, parity.ErrDamaged) {
		o.Repaired = append(o.Repaired, o.summaryParity())
	}
	if err != nil || parityErr != nil {
		o.all = true
		return nil //nolint:nilerr // The server makes a new summary, and Close new parity.
	}
	if p.Matches(content) {
		return nil
	}
	o.all = true
	if content = p.Repair(content)[:p.Size]; !p.Matches(content) {
		return nil
	}
	o.Repaired = append(o.Repaired, o.summaryPath())
	return o.replace(o.summaryPath(), content)
}

// mend leaves a block with sound messages only, but for a torn one at the end of the newest.
func (o *opening) mend(b *block, number int, stamp Stamp, newest bool) error {
	state := o.state(number)
	p, err := parity.Read(o.parityPath(number))
	if err == nil && p.Matches(b.content) {
		state.protected = stamp
		return nil
	}
	shrunk := stamp.Size < o.left[number].Size
	if !shrunk && b.sound() && (err != nil || !b.hasMovedSubject(p)) {
		// The server has written to it since its parity was computed.
		if errors.Is(err, parity.ErrDamaged) && o.protect(b, number, stamp) == nil {
			o.Repaired = append(o.Repaired, o.parityPath(number))
		}
		return nil
	}
	o.all = true
	found, repaired := b.content, false
	if err == nil && (p.Size <= len(found) || int64(p.Size) == o.left[number].Size) {
		if repaired = b.repair(p); repaired {
			shrunk = shrunk && !b.sound()
		}
	}
	torn := newest && !shrunk && b.torn()
	if torn {
		// The server drops it. A full disk, which is one cause, must not stop that.
		_ = writeSynced(o.keepAs(number)+tornTail, b.content[b.soundUntil():])
	}
	if torn || !shrunk && b.sound() {
		if !repaired {
			return nil
		}
		if err := o.replaceBlock(number, b.content, o.unseen); err != nil {
			return err
		}
		o.Repaired = append(o.Repaired, o.blockPath(number))
		return nil
	}
	sound, subjects := b.withoutDamage()
	kept := o.keepAs(number) + Block
	if err := writeSynced(kept, found); err != nil {
		return err
	}
	if err := o.replaceBlock(number, sound, false); err != nil {
		return errors.Join(err, os.Remove(kept))
	}
	o.Losses = append(o.Losses, Loss{kept, subjects})
	return nil
}

// hasMovedSubject reports whether p knows one of the block's messages with
// another subject length, which is damage that the message's checksum can miss.
func (b *block) hasMovedSubject(p parity.Parity) bool {
	repaired := p.Repair(b.content)
	for at, m := range b.messages() {
		if known := repaired[min(at, len(repaired)):]; m.begins(known) && !bytes.HasPrefix(known, m) {
			return true
		}
	}
	return false
}

// repair rebuilds what p can, and reports whether that changed the block. Parity
// may be older than the server's last rewriting of the block. It would then
// change sound messages, and is not used.
func (b *block) repair(p parity.Parity) bool {
	repaired := p.Repair(b.content)
	if len(bytes.Trim(repaired[p.Size:], "\x00")) == 0 {
		repaired = repaired[:p.Size]
	}
	for at, m := range b.messages() {
		if !m.begins(repaired[min(at, len(repaired)):]) {
			return false
		}
	}
	changed := !bytes.Equal(repaired, b.content)
	b.content = repaired
	return changed
}

// replaceBlock also removes the summary, unless that is known to be right. A
// server that has read a damaged block notes there that its messages are lost.
func (s *Stream) replaceBlock(number int, content []byte, keepSummary bool) error {
	if !keepSummary {
		if err := os.Remove(s.summaryPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.replace(s.blockPath(number), content)
}
