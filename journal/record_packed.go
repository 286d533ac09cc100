package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"akm/internal/pack"
)

// A message of format 2 has packedStart, the record's hash, its N, epoch, time and
// seed as varints, and its packed events. Those are left out if the record is spilled.
// It needs no run or prev: the hash shows whether the reader has the right ones.
const (
	packedVersion = 2
	// packedStart is where every release looks for the version.
	packedStart = `{"v":2,`
)

func (r Record) pack(hash string, spilled bool) []byte {
	b, _ := hex.AppendDecode([]byte(packedStart), []byte(hash)) // It came from hashOf.
	for _, n := range []uint64{r.N, r.Epoch, uint64(r.Time), r.Seed} {
		b = binary.AppendUvarint(b, n)
	}
	if spilled {
		return b
	}
	return pack.Append(b, r.Events)
}

func decodePacked(run string, data []byte) (stored, error) {
	s := stored{Record: Record{Version: recordVersion, Run: run}}
	if len(data) < sha256.Size {
		return s, damaged(run, "a record cannot be read")
	}
	s.hash, data = hex.EncodeToString(data[:sha256.Size]), data[sha256.Size:]
	var time uint64
	for _, n := range []*uint64{&s.N, &s.Epoch, &time, &s.Seed} {
		var size int
		if *n, size = binary.Uvarint(data); size <= 0 {
			return s, damaged(run, "a record cannot be read")
		}
		data = data[size:]
	}
	if s.Time, s.spilled = int64(time), len(data) == 0; !s.spilled {
		s.packed = data
	}
	return s, nil
}

// unpack completes a record that follows the one with the hash prev. If it follows
// another, or has been changed, its Prev stays unknown.
func (s *stored) unpack(prev string) (err error) {
	if s.Events, err = pack.Unpack(make([]byte, 0, 1024), s.packed, maxInline); err != nil {
		return damaged(s.Run, "record %d cannot be read: %v", s.N, err)
	}
	if s.Prev = prev; s.Hash() != s.hash {
		s.Prev = "unknown"
	}
	return nil
}
