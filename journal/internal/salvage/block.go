package salvage

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"iter"

	"github.com/minio/highwayhash"

	"akm/internal/lazy"
)

// A message in a block is, in little-endian order:
//
//	length (4; the top bit says that it has headers), sequence (8), time (8),
//	subject length (2), subject, [header length (4), headers,] data, checksum (8)
const (
	// subjectLengthAt is the offset of a field that the checksum does not cover.
	subjectLengthAt = 20
	prefixBytes     = 22
	checksumBytes   = 8
	hasHeaders      = 1 << 31
	// erasedBit in a sequence marks what is left of a removed message.
	erasedBit = 1 << 63
	// removalBit marks the server's note that the message with that sequence is removed.
	removalBit = 1 << 62
)

type block struct {
	content []byte
	sum     hash.Hash64
	scratch [checksumBytes]byte
}

// message is the bytes of one sound message.
type message []byte

func (m message) sequence() uint64 { return binary.LittleEndian.Uint64(m[4:]) }

func (m message) subject() []byte {
	return m[prefixBytes : prefixBytes+int(binary.LittleEndian.Uint16(m[subjectLengthAt:]))]
}

// messages yields each sound message with its offset, and passes over bad bytes.
func (b *block) messages() iter.Seq2[int, message] {
	return func(yield func(int, message) bool) {
		for at := 0; at < len(b.content); {
			n := b.soundLength(b.content[at:])
			if n > 0 && !yield(at, b.content[at:at+n]) {
				return
			}
			at += max(n, 1)
		}
	}
}

// erased returns a placeholder that has m's sequence and none of its content.
func (b *block) erased(m message) message {
	stub := binary.LittleEndian.AppendUint32(nil, prefixBytes+checksumBytes)
	stub = binary.LittleEndian.AppendUint64(stub, m.sequence()|erasedBit)
	stub = append(append(stub, m[12:20]...), 0, 0)
	b.sum.Reset()
	b.sum.Write(stub[4:20])
	return b.sum.Sum(stub)
}

func (b *block) sound() bool { return b.soundUntil() == len(b.content) }

// torn reports whether the block's only fault is that its last message is incomplete.
func (b *block) torn() bool {
	bad := b.soundUntil()
	if bad == len(b.content) || !b.cutShort(bad) {
		return false
	}
	for range (&block{content: b.content[bad:], sum: b.sum}).messages() {
		return false
	}
	return true
}

// soundUntil returns where the sound messages at the start of the block end.
func (b *block) soundUntil() (at int) {
	for {
		n := b.soundLength(b.content[at:])
		if n == 0 {
			return at
		}
		at += n
	}
}

// soundLength returns the length of the message that m begins with, or zero if it is bad.
func (b *block) soundLength(m []byte) int {
	if len(m) < prefixBytes+checksumBytes {
		return 0
	}
	word := binary.LittleEndian.Uint32(m)
	length := int(word &^ hasHeaders)
	subjectEnd := prefixBytes + int(binary.LittleEndian.Uint16(m[subjectLengthAt:]))
	body, end := subjectEnd, length-checksumBytes
	if word&hasHeaders != 0 {
		body += 4
	}
	if length > len(m) || body > end {
		return 0
	}
	// Only the server's notes of a removal have no subject. This also keeps the
	// search for the next sound message from hashing at every offset.
	if subject := m[prefixBytes:subjectEnd]; len(subject) > 0 && !bytes.HasPrefix(subject, []byte("akm.")) {
		return 0
	}
	// The checksum does not cover the headers' length, but they end with a blank line.
	if body > subjectEnd {
		headers := int(binary.LittleEndian.Uint32(m[subjectEnd:]))
		if headers > end-body || !bytes.HasSuffix(m[body:body+headers], []byte("\r\n\r\n")) {
			return 0
		}
	} else if !subjectFits(m[prefixBytes:end], subjectEnd-prefixBytes) {
		return 0
	}
	b.sum.Reset()
	b.sum.Write(m[4:20])
	b.sum.Write(m[prefixBytes:subjectEnd])
	b.sum.Write(m[body:end])
	if !bytes.Equal(b.sum.Sum(b.scratch[:0]), m[end:length]) {
		return 0
	}
	return length
}

// subjectFits reports whether the subject of a message with no headers can have
// this length. The checksum runs over subject and data as one text, so it holds
// wherever a damaged length divides them. But data never begins with a character
// of a subject, except in the fences, where only parity can tell.
func subjectFits(text []byte, length int) bool {
	if !bytes.HasPrefix(text, []byte("akm.")) {
		return length == 0
	}
	longest := 0
	for longest < len(text) && longest <= length && inSubject(text[longest]) {
		longest++
	}
	fence := bytes.HasPrefix(text, []byte("akm.slot.")) || bytes.HasPrefix(text, []byte("akm.inbox."))
	return length == longest || fence && length < longest
}

func inSubject(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z' || c == '.' || c == '-' || c == '_' || c == '~'
}

// begins reports whether content begins with m, whatever its subject's length.
func (m message) begins(content []byte) bool {
	return len(content) >= len(m) && bytes.HasPrefix(content, m[:subjectLengthAt]) && bytes.HasPrefix(content[prefixBytes:], m[prefixBytes:])
}

// subjectPattern is a subject, and the byte that is 0 in the length before it.
var subjectPattern = lazy.Regexp(`\x00akm(?:\.[\w~-]{1,64}){2,5}`)

// withoutDamage returns the sound messages, and the subjects that can still be
// made out in the rest.
func (b *block) withoutDamage() (sound []byte, subjects []string) {
	var bad []byte
	end := 0
	for at, m := range b.messages() {
		sound, bad = append(sound, m...), append(bad, b.content[end:at]...)
		end = at + len(m)
	}
	bad = append(bad, b.content[end:]...)
	for _, at := range subjectPattern().FindAllIndex(bad, -1) {
		// The data that follows a subject can look like more of it.
		if start := at[0] + 1; start >= 2 {
			subjects = append(subjects, string(bad[start:min(at[1], start+int(bad[start-2]))]))
		}
	}
	return sound, subjects
}

// cutShort reports whether the block ends before the message at an offset does.
func (b *block) cutShort(at int) bool {
	m := b.content[at:]
	if len(m) < prefixBytes {
		return true
	}
	word := binary.LittleEndian.Uint32(m)
	// A whole message with a damaged length only seems to be.
	whole := append(binary.LittleEndian.AppendUint32(nil, word&hasHeaders|uint32(len(m))), m[4:]...)
	return int(word&^hasHeaders) > len(m) && b.soundLength(whole) == 0
}

// newSum returns the server's checksum for the file of a stream or a block with this name.
func newSum(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	sum, _ := highwayhash.New64(key[:]) // Only a key of another size fails.
	return sum
}
