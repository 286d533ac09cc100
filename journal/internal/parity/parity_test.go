package parity

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func stored(t *testing.T, encoded []byte) string {
	path := filepath.Join(t.TempDir(), "parity")
	if err := os.WriteFile(path, encoded, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnyFourKiBAreRebuiltAndWhatWasAppendedStays(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for _, size := range []int{1, 30, 4095, 4096, 4097, 8192, 9000, 300_000} {
		content := make([]byte, size+100)
		_, _ = source.Read(content)
		p, err := Read(stored(t, Encode(content[:size], []byte("label"))))
		if err != nil || !p.Matches(content[:size]) || p.Matches(content) || string(p.Label) != "label" {
			t.Fatalf("size %d: %+v, %v", size, p.Head, err)
		}
		for range 50 {
			found, at := bytes.Clone(content), random.IntN(size)
			clear(found[at:min(size, at+pageBytes)])
			found[at] = ^content[at]
			if p.Matches(found[:size]) || !bytes.Equal(p.Repair(found), content) {
				t.Fatalf("size %d: damage at %d is not found or not repaired", size, at)
			}
		}
	}
}

func TestDamageToTheParityIsFound(t *testing.T) {
	encoded := Encode([]byte("some content"), []byte("label"))
	for at := range encoded {
		found := bytes.Clone(encoded)
		found[at] ^= 1 << (at % 8)
		path := stored(t, found)
		if _, err := Read(path); !errors.Is(err, ErrDamaged) {
			t.Errorf("byte %d: %v", at, err)
		}
		if _, err := ReadHead(path); (err != nil) != (at < headBytes(encoded)) {
			t.Errorf("byte %d: the head gives %v", at, err)
		}
	}
	if _, err := Read(stored(t, make([]byte, len(encoded)))); !errors.Is(err, ErrDamaged) {
		t.Errorf("zeroes: %v", err)
	}
}
