package mcp

import (
	"encoding/json"
	"slices"

	"akm/cmd/akm/internal/app"
	"akm/internal/terminal"
)

// maxLine is how much of a line's beginning is kept, in bytes.
const maxLine = 2000

// tail keeps the last lines of a log.
type tail struct {
	most int

	count int
	lines []string
}

func (t *tail) add(entry app.LogEntry) error {
	for line := range entry.Lines {
		if len(line) > maxLine {
			line = line[:maxLine] + "…"
		}
		t.lines, t.count = append(t.lines[max(len(t.lines)+1-t.most, 0):], line), t.count+1
	}
	return nil
}

// within returns as many of the last lines as fit in room bytes of JSON, without control sequences.
func (t *tail) within(room int) []string {
	lines := []string{}
	for _, line := range slices.Backward(t.lines) {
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
