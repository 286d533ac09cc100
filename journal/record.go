package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"akm/internal/diag"
	"akm/journal/internal/layout"
)

// recordVersion is the format of a record's plain form, which is what is hashed and exported.
const recordVersion = 1

// Head is the end of a run's records. The zero Head means that it has none.
type Head struct {
	// Count is the last record's N.
	Count uint64 `json:"count"`
	// Seq is the last record's place in this store, and fences the next append.
	Seq uint64 `json:"seq"`
	// Hash is the last record's.
	Hash string `json:"hash"`
}

// Record is one atomic, durable write to a run.
type Record struct {
	Version int    `json:"v"`
	Run     string `json:"run"`
	// N counts the run's records from 1.
	N     uint64 `json:"n"`
	Epoch uint64 `json:"epoch"`
	// Time is in milliseconds since 1970.
	Time int64  `json:"time"`
	Seed uint64 `json:"seed"`
	// Prev is the hash of the record before, and empty in the first.
	Prev string `json:"prev"`
	// Events is a JSON array, kept byte for byte and never parsed here.
	Events json.RawMessage `json:"events"`
}

// Hash returns the SHA-256 of the record's plain form, in hex. It is the next
// record's Prev, and does not depend on the store.
func (r Record) Hash() string { return hashOf(r.encode(eventsKey, r.Events)) }

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A record's plain form is a JSON object with fixed keys in a fixed order, so that
// it can be taken apart without reading the events. The last key says what it is.
const (
	eventsKey = `","events":`
	// blobKey stands in for a record too large for a message of format 1.
	blobKey = `","blob":`
	// prunedKey marks the tombstone that is all that remains of a pruned run.
	prunedKey = `","pruned":`
)

func (r Record) encode(lastKey string, value []byte) []byte {
	b := make([]byte, 0, 256+len(value))
	b = strconv.AppendInt(append(b, `{"v":`...), int64(r.Version), 10)
	b = append(append(b, `,"run":"`...), r.Run...)
	b = strconv.AppendUint(append(b, `","n":`...), r.N, 10)
	b = strconv.AppendUint(append(b, `,"epoch":`...), r.Epoch, 10)
	b = strconv.AppendInt(append(b, `,"time":`...), r.Time, 10)
	b = strconv.AppendUint(append(b, `,"seed":`...), r.Seed, 10)
	b = append(append(b, `,"prev":"`...), r.Prev...)
	return append(append(append(b, lastKey...), value...), '}')
}

// stored is a decoded message of the record stream.
type stored struct {
	Record
	hash string
	// spilled means that the blob named by hash has the record's plain form.
	spilled bool
	// packed has the events of a record that unpack has yet to complete.
	packed []byte
}

func decodeRecord(run string, data []byte) (stored, error) {
	if rest, ok := bytes.CutPrefix(data, []byte(packedStart)); ok {
		return decodePacked(run, rest)
	}
	f := fields{rest: data}
	s := stored{Record: Record{Run: run, Version: int(f.signed(`{"v":`))}}
	if !f.bad && s.Version > packedVersion {
		return s, diag.Errorf(diag.Incompatible, "run %s has a record of format %d, and this akm reads format %d", run, s.Version, packedVersion).
			WithHint("Use the version of akm that wrote it, or a newer one.")
	}
	owner := f.next(`,"run":"`, '"')
	s.N = f.unsigned(`","n":`)
	s.Epoch = f.unsigned(`,"epoch":`)
	s.Time = f.signed(`,"time":`)
	s.Seed = f.unsigned(`,"seed":`)
	s.Prev = string(f.next(`,"prev":"`, '"'))
	if events, ok := bytes.CutPrefix(f.rest, []byte(eventsKey)); ok && bytes.HasSuffix(events, []byte("}")) {
		s.Events, s.hash = events[:len(events)-1], hashOf(data)
	} else if string(f.rest) == layout.TombstoneEnd {
		return s, diag.Errorf(diag.RunNotFound, "run %s: %w", run, ErrPruned)
	} else {
		s.hash, s.spilled = string(f.next(blobKey+`"`, '"')), true
	}
	if f.bad || s.Version != recordVersion || string(owner) != run {
		return s, damaged(run, "a record cannot be read")
	}
	return s, nil
}

// fields reads the values of a stored record in order.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) next(key string, end byte) []byte {
	rest, ok := bytes.CutPrefix(f.rest, []byte(key))
	n := bytes.IndexByte(rest, end)
	if !ok || n < 0 {
		f.bad = true
		return nil
	}
	f.rest = rest[n:]
	return rest[:n]
}

func (f *fields) unsigned(key string) uint64 {
	n, err := strconv.ParseUint(string(f.next(key, ',')), 10, 64)
	f.bad = f.bad || err != nil
	return n
}

func (f *fields) signed(key string) int64 {
	n, err := strconv.ParseInt(string(f.next(key, ',')), 10, 64)
	f.bad = f.bad || err != nil
	return n
}
