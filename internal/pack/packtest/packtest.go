// Package packtest lets a test search a store's files for text.
package packtest

import (
	"bytes"
	"os"

	"akm/internal/pack"
)

// Text is Unpacked for a file's content. It is empty for what cannot be read.
func Text(path string) string {
	content, _ := os.ReadFile(path)
	return Unpacked(content)
}

// Unpacked returns content, followed by all that can be unpacked from anywhere in it.
func Unpacked(content []byte) string {
	text := bytes.Clone(content)
	for at := range content {
		if pack.Is(content[at:]) {
			text, _ = pack.Unpack(text, content[at:], 1<<20) // What only looks packed fails early.
		}
	}
	return string(text)
}
