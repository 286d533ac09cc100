package salvage

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/journal/internal/layout"
)

// erase rewrites the blocks that hold messages of pruned runs. The server has
// purged those, which only hides them, so its summary stays right.
func (s *Stream) erase(pruned map[string]bool) error {
	if len(pruned) == 0 {
		return nil
	}
	found, err := s.take()
	if err != nil {
		return err
	}
	gone := s.goneTest(pruned)
	for _, number := range found.newestFirst() {
		if c := s.contentsOf(number, found[number]); c != nil && !s.is(layout.Fences) && !c.mayHoldAny(pruned) {
			continue
		}
		err := s.withBlock(s.blockPath(number), number, func(b *block, _ Stamp) error {
			if !b.sound() {
				return ErrDamaged
			}
			if rest := b.without(gone); len(rest) < len(b.content) {
				return s.replace(s.blockPath(number), rest)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.eraseAside(pruned)
}

func (s *Stream) is(stream string) bool { return filepath.Base(s.Dir) == stream }

func (c *contents) mayHoldAny(runs map[string]bool) bool {
	for run := range runs {
		if c.mayHold(run) {
			return true
		}
	}
	return false
}

// goneTest returns the test for a message that is to be erased. It must be shown
// a stream's messages from the last to the first.
func (s *Stream) goneTest(pruned map[string]bool) func(message) bool {
	records, fences := s.is(layout.Records), s.is(layout.Fences)
	later, removed := map[string]bool{}, map[uint64]bool{}
	return func(m message) bool {
		subject := string(m.subject())
		ofPruned := pruned[layout.RunOf(subject)]
		switch {
		case subject == "":
			if fences && m.sequence()&removalBit != 0 {
				removed[m.sequence()&^removalBit] = true
			}
			return false
		case records && ofPruned:
			if !later[subject] && !bytes.HasSuffix(m[:len(m)-checksumBytes], []byte(layout.TombstoneEnd)) {
				delete(pruned, layout.RunOf(subject))
			}
			defer func() { later[subject] = true }()
			return later[subject]
		case fences:
			// A table's row may refer to a run without naming it in its subject.
			defer func() { later[subject] = true }()
			return ofPruned || later[subject] || removed[m.sequence()]
		default:
			return ofPruned
		}
	}
}

// without returns a sound block's content less the messages that are gone.
func (b *block) without(gone func(message) bool) []byte {
	var messages []message
	for _, m := range b.messages() {
		messages = append(messages, m)
	}
	last := true
	for i, m := range slices.Backward(messages) {
		if gone(m) {
			if messages[i] = nil; last {
				// The server expects a block to end with the sequence that it knows.
				messages[i] = b.erased(m)
			}
		}
		last = last && m.sequence()&removalBit != 0
	}
	return slices.Concat(messages...)
}

// eraseAside overwrites, in the files that were kept aside, the messages of
// pruned runs and any bad bytes that name one.
func (s *Stream) eraseAside(pruned map[string]bool) error {
	files, _ := os.ReadDir(s.Aside)
	for _, f := range files {
		rest, ours := strings.CutPrefix(f.Name(), filepath.Base(s.Dir)+"-")
		var number int
		if _, err := fmt.Sscanf(rest, "%d-", &number); err != nil || !ours || !slices.Contains([]string{Block, tornTail}, filepath.Ext(rest)) {
			continue
		}
		path := filepath.Join(s.Aside, f.Name())
		err := s.withBlock(path, number, func(b *block, _ Stamp) error {
			blanked, end := bytes.Clone(b.content), 0
			blankIfNamed := func(bad []byte) {
				for run := range pruned {
					if bytes.Contains(bad, []byte(run)) {
						clear(bad)
					}
				}
			}
			for at, m := range b.messages() {
				if at > end {
					blankIfNamed(blanked[end:at])
				}
				if end = at + len(m); pruned[layout.RunOf(string(m.subject()))] {
					clear(blanked[at:end])
				}
			}
			if blankIfNamed(blanked[end:]); bytes.Equal(blanked, b.content) {
				return nil
			}
			return s.replace(path, blanked)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
