// Package lastline finds, in output that arrives in pieces, the latest line
// that is worth showing to a person. It imports nothing of ours.
package lastline

import (
	"bytes"
	"encoding/json"
	"strings"

	"akm/internal/lazy"
)

const (
	// maxLine is how much of a line's beginning is kept.
	maxLine = 4 << 10
	// lookBack is how many lines at the end of a piece are looked at.
	lookBack = 8
)

// Tail is the end of one attempt's output. Its zero value has seen none.
type Tail struct {
	// open has each stream's unfinished line.
	open       map[string][]byte
	line, gist string
}

// Add takes the next piece of a stream. A carriage return ends a line, as the
// progress bars that use it intend.
func (t *Tail) Add(stream string, data []byte) {
	var ends []int
	for end := len(data); len(ends) <= lookBack; ends = append(ends, end) {
		if end = bytes.LastIndexAny(data[:end], "\r\n"); end < 0 {
			break
		}
	}
	line, from := t.open[stream], 0
	if len(ends) > lookBack {
		line, from, ends = line[:0], ends[lookBack]+1, ends[:lookBack]
	}
	for i := len(ends) - 1; i >= 0; i-- {
		t.note(extend(line, data[from:ends[i]]))
		line, from = line[:0], ends[i]+1
	}
	line = extend(line, data[from:])
	t.note(line)
	if t.open == nil {
		t.open = map[string][]byte{}
	}
	t.open[stream] = line
}

func extend(line, more []byte) []byte {
	return append(line, more[:min(len(more), maxLine-len(line))]...)
}

func (t *Tail) note(line []byte) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	t.line = string(line)
	if line[0] != '{' {
		t.gist = t.line
	} else if gist := gistOf(line); gist != "" {
		t.gist = gist
	}
}

// Line returns the last line that is not blank, finished or not.
func (t *Tail) Line() string { return t.line }

// Gist is Line for a coding agent, which prints a JSON event to a line: the
// last thing that it said, ran or opened.
func (t *Tail) Gist() string { return t.gist }

// telling matches the fields in which the agents put those things. A pattern
// reads a line that is cut short, as a parser would not.
var telling = lazy.Regexp(`"(?:text|command|file_path|filePath|pattern)": ?("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)`)

func gistOf(event []byte) (text string) {
	match := telling().FindSubmatch(event)
	if match == nil || json.Unmarshal([]byte(string(match[1])+`"`), &text) != nil {
		return ""
	}
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	return text
}
