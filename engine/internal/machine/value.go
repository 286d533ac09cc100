package machine

import "akm/ir"

// maxInline is the size above which a value moves out of its event.
const maxInline = 32 << 10

// Value is canonical JSON, held in place or as the hash of a blob. The zero
// Value is absent, which is not null.
type Value struct {
	JSON ir.JSON `json:"json,omitempty"`
	Blob string  `json:"blob,omitempty"`
	// Altered marks the parts that akm had to change.
	Altered []ir.Alteration `json:"altered,omitempty"`
}

// Blobs is a run's content-addressed storage. Since a hash fixes what Load
// returns, deciding with it is still a pure function.
type Blobs interface {
	Load(hash string) ([]byte, error)
	// Save stores data under its ir.Hash, before any event names it.
	Save(data []byte) (hash string, err error)
	// Join is Save for the pieces put together. It need not hold or store them again.
	Join(pieces []Piece) (hash string, err error)
}

// NewValue returns data as a Value, saving it to blobs if it is large.
func NewValue(data ir.JSON, blobs Blobs) (Value, error) {
	if len(data) <= maxInline {
		return Value{JSON: data}, nil
	}
	hash, err := blobs.Save(data)
	return Value{Blob: hash}, err
}

// Load returns the JSON, which is nil if v is absent.
func (v Value) Load(blobs Blobs) (ir.JSON, error) {
	if v.Blob == "" {
		return v.JSON, nil
	}
	return blobs.Load(v.Blob)
}

// IsZero reports whether v is absent.
func (v Value) IsZero() bool { return v.Blob == "" && len(v.JSON) == 0 }

// Equal reports whether v and w hold the same JSON.
func (v Value) Equal(w Value) bool { return v.Blob == w.Blob && string(v.JSON) == string(w.JSON) }

var null = Value{JSON: ir.JSON("null")}
