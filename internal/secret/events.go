package secret

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
)

const (
	// minStart is how much of a secret's start is masked before the rest has come.
	minStart = 4
	// maxEvent bounds the line that Events holds back.
	maxEvent = 8 << 20
)

// Events masks the secrets that a harness spreads over several lines of JSON, as
// it does when it streams a reply. A string goes on from the last one under the
// same key. No event waits for the next, so up to three bytes of a secret's start
// may pass. What it writes has yet to go through a Stream.
type Events struct {
	set Set
	to  io.Writer
	// line is an event so far. Passing is set within any other line.
	line    []byte
	passing bool
	// started holds, by key, the ending that the next string may turn into a secret.
	started map[string][]byte
}

// Events returns a writer that passes its text on to a writer that never fails.
func (s Set) Events(to io.Writer) *Events {
	return &Events{set: s, to: to, started: map[string][]byte{}}
}

// Write never fails.
func (e *Events) Write(chunk []byte) (int, error) {
	if len(e.set.forms) == 0 {
		return e.to.Write(chunk)
	}
	for part := range bytes.Lines(chunk) {
		e.passing = e.passing || len(e.line) == 0 && part[0] != '{'
		e.line = append(e.line, part...)
		ended := part[len(part)-1] == '\n'
		if ended || e.passing || len(e.line) > maxEvent {
			e.Flush()
			e.passing = !ended
		}
	}
	return len(chunk), nil
}

// Flush passes on a line that has not ended.
func (e *Events) Flush() {
	line := e.line
	if !e.passing {
		line = e.maskEvent(line)
	}
	_, _ = e.to.Write(line)
	e.line = e.line[:0]
}

func (e *Events) maskEvent(rest []byte) (out []byte) {
	var key string
	for {
		start, end := nextString(rest)
		if start < 0 {
			return append(out, rest...)
		}
		literal, text := rest[start:end], rest[start+1:end-1]
		out, rest = append(out, rest[:start]...), rest[end:]
		var decoded string
		if bytes.IndexByte(text, '\\') >= 0 && json.Unmarshal(literal, &decoded) == nil {
			text = []byte(decoded)
		}
		if bytes.HasPrefix(bytes.TrimLeft(rest, " "), []byte(":")) {
			key = string(text)
		} else if masked := e.maskPiece(key, text); !bytes.Equal(masked, text) {
			literal = []byte(`"` + escape(string(masked), false) + `"`)
		}
		out = append(out, literal...)
	}
}

// nextString returns the bounds of the first JSON string in text, or -1.
func nextString(text []byte) (start, end int) {
	start = bytes.IndexByte(text, '"')
	for end = start + 1; start >= 0 && end < len(text); end++ {
		switch text[end] {
		case '\\':
			end++
		case '"':
			return start, end + 1
		}
	}
	return -1, -1
}

func (e *Events) maskPiece(key string, piece []byte) (out []byte) {
	before := len(e.started[key])
	text := slices.Concat(e.started[key], piece)
	spans := e.set.find(text, len(text))
	if open := e.set.undecided(text); open == len(text) {
		delete(e.started, key)
	} else if e.started[key] = text[open:]; len(text)-open >= minStart {
		spans = append(spans, span{open, len(text)})
		slices.SortFunc(spans, byStart)
	}
	done := before
	for _, found := range spans {
		if found.end > done && (found.start >= done || done == before) {
			out = append(append(out, text[done:max(done, found.start)]...), Mask...)
		}
		done = max(done, found.end)
	}
	return append(out, text[done:]...)
}
