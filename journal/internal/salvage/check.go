package salvage

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"
	"time"

	"akm/journal/internal/layout"
	"akm/journal/internal/parity"
)

// ErrDamaged means that a block is damaged. Only Open can repair it, with the server stopped.
var ErrDamaged = errors.New("a block is damaged")

// contents says what a block holds, so that a reader has only its own blocks
// checked. It is the label of the block's parity.
type contents struct {
	// last is the highest sequence.
	last uint64
	// runs has the hash of each run with a message in the block, in order.
	runs []uint32
}

func hashRun(run string) uint32 { return crc32.ChecksumIEEE([]byte(run)) }

func (c *contents) mayHold(run string) bool {
	_, found := slices.BinarySearch(c.runs, hashRun(run))
	return found
}

// describe returns false if the block is not sound.
func (b *block) describe() (c *contents, sound bool) {
	c = &contents{}
	runs, end := map[uint32]bool{}, 0
	for at, m := range b.messages() {
		if at != end {
			return nil, false
		}
		if end += len(m); len(m.subject()) > 0 {
			c.last, runs[hashRun(layout.RunOf(string(m.subject())))] = m.sequence(), true
		}
	}
	c.runs = slices.Sorted(maps.Keys(runs))
	return c, end == len(b.content)
}

func (c *contents) encode() []byte {
	label := binary.LittleEndian.AppendUint64(nil, c.last)
	for _, run := range c.runs {
		label = binary.LittleEndian.AppendUint32(label, run)
	}
	return label
}

// contentsOf returns nil if the block may hold anything.
func (s *Stream) contentsOf(number int, stamp Stamp) *contents {
	state := s.state(number)
	if state.protected != stamp {
		return nil
	}
	if state.contents == nil {
		head, err := parity.ReadHead(s.parityPath(number))
		if err != nil || int64(head.Size) != stamp.Size || len(head.Label) < 8 {
			return nil
		}
		state.contents = &contents{last: binary.LittleEndian.Uint64(head.Label)}
		for run := range slices.Chunk(head.Label[8:], 4) {
			state.contents.runs = append(state.contents.runs, binary.LittleEndian.Uint32(run))
		}
	}
	return state.contents
}

// Due returns the blocks that were not checked since a time, and that a reader
// needs: one of a run's messages, or of all if run is empty, from a sequence on.
// It also reports whether no block is due for any reader.
func (s *Stream) Due(run string, from uint64, since time.Time) (numbers []int, none bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.take()
	if err != nil {
		return nil, false, err
	}
	all := found.newestFirst()
	for number, state := range s.blocks {
		if _, ok := found[number]; state.held && !ok {
			numbers = append(numbers, number)
		}
	}
	checked := func(number int) bool { return s.state(number).checked.After(since) }
	if len(numbers) == 0 && !slices.ContainsFunc(all, func(number int) bool { return !checked(number) }) {
		return nil, true, nil
	}
	// The server also reads the blocks that lie between a run's own.
	var between []int
	begun := false
	for _, number := range all {
		switch c := s.contentsOf(number, found[number]); {
		case c == nil:
			numbers = append(numbers, number)
		case c.last < from:
		case run == "" || c.mayHold(run):
			numbers, between, begun = append(append(numbers, between...), number), nil, true
		case begun:
			between = append(between, number)
		}
	}
	return slices.DeleteFunc(numbers, checked), false, nil
}

// Check checks a block while the server runs, and returns ErrDamaged if it is.
// If only its parity was damaged, it writes that again and returns its path.
func (s *Stream) Check(number int) (repaired string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", fs.ErrClosed
	}
	state, began := s.state(number), time.Now()
	if err := s.checkHeld(number); err != nil {
		return "", err
	}
	err = s.withBlock(s.blockPath(number), number, func(b *block, stamp Stamp) error {
		p, err := parity.Read(s.parityPath(number))
		switch {
		case err == nil && p.Matches(b.content):
		case b.sound():
			if errors.Is(err, parity.ErrDamaged) && s.protect(b, number, stamp) == nil {
				repaired = s.parityPath(number)
			}
		// The server may be in the middle of a write, unless the parity covers that part.
		case state.sealed || !b.torn() || b.soundUntil() < p.Size:
			return ErrDamaged
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if state.checked = began; state.held {
		s.release(number)
	}
	return repaired, nil
}
