package ir

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"akm/internal/jsondoc"
)

// JSON is one encoded value whose shape only its author knows: a param, an
// output, a schema.
type JSON = json.RawMessage

// Canonical encodes v as compact JSON with sorted keys and no HTML escapes, so
// that equal values give equal bytes. Numbers keep their digits.
func Canonical(v any) (JSON, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("encoding canonical JSON: %w", err)
	}
	return Canonicalize(data)
}

// Canonicalize rewrites data, which must be exactly one JSON value, as
// Canonical would encode it.
func Canonicalize(data []byte) (JSON, error) {
	tree, err := jsondoc.Decode(data)
	if err != nil {
		return nil, err
	}
	return Encode(tree)
}

// Encode is json.Marshal without HTML escapes. Canonical JSON inside v stays
// as it is, which json.Marshal does not promise.
func Encode(v any) (JSON, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, fmt.Errorf("encoding JSON: %w", err)
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), nil
}

// Hash returns the SHA-256 of data in hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
