package mcp

import (
	"bytes"
	"encoding/json"
	"slices"

	"akm/internal/terminal"
)

// maxLine is how much of a line's beginning is kept, in bytes.
const maxLine = 2000

// tail keeps the last whole lines that are written to it.
type tail struct {
	most int

	count int
	lines []string
	open  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(piece, []byte("\n"))
		t.open = append(t.open, text[:min(len(text), maxLine+1-len(t.open))]...)
		if ended {
			t.lines = append(t.lines[max(len(t.lines)+1-t.most, 0):], string(t.open))
			t.count, t.open = t.count+1, t.open[:0]
		}
	}
	return len(p), nil
}

// within returns as many of the last lines as fit in room bytes of JSON, without control sequences.
func (t *tail) within(room int) []string {
	lines := []string{}
	for _, line := range slices.Backward(t.lines) {
		if len(line) > maxLine {
			line = line[:maxLine] + "…"
		}
		line = terminal.Clean(line + "\n")
		line = line[:len(line)-1]
		quoted, _ := json.Marshal(line) // Any string can be.
		if room -= len(quoted) + 1; room < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return lines
}
