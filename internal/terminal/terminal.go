// Package terminal keeps the control sequences in users' text from acting on a
// terminal. It imports nothing of ours.
package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"akm/internal/lazy"
)

// sequence matches CSI (colours, cursor moves) and OSC (titles, links, the clipboard).
var sequence = lazy.Regexp(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)`)

// Clean drops escape sequences, and shows any other control character but tab
// and newline as \u00XX. JSON stays the same JSON.
func Clean(text string) string {
	text = strings.ReplaceAll(sequence().ReplaceAllString(text, ""), "\r\n", "\n")
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Writer cleans what passes through it. A character split between two writes
// is held back until it is whole.
type Writer struct {
	To      io.Writer
	partial []byte
}

func (w *Writer) Write(p []byte) (int, error) {
	data := slices.Concat(w.partial, p)
	end := len(data)
	for i := max(end-utf8.UTFMax+1, 0); i < end; i++ {
		if !utf8.FullRune(data[i:]) {
			end = i
		}
	}
	text := Clean(string(data[:end]))
	w.partial = append(w.partial[:0], data[end:]...)
	if _, err := io.WriteString(w.To, text); err != nil {
		return 0, err
	}
	return len(p), nil
}
