package lowering

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"akm/ir"
)

const (
	// shownLines and shownWidth bound what a transcript has of a tool's call or result.
	shownLines, shownWidth = 5, 200
	// maxEventLine is the longest line that a transcript reads as an event.
	maxEventLine = 32 << 20
)

// Transcript turns a harness's stdout into its turns, as text for people: what
// the agent said, each tool that it called, and the start of each result.
type Transcript struct {
	narrate narrator
	line    []byte
	out     []byte
	// open means that the text so far ends within a line.
	open bool
}

// narrator adds a line to a transcript, and reports whether it is an event.
type narrator func(t *Transcript, line []byte) bool

func narrateEvents[T any](narrate func(*Transcript, T)) narrator {
	return func(t *Transcript, line []byte) bool {
		e, ok := event[T](line)
		if ok {
			narrate(t, e)
		}
		return ok
	}
}

// NewTranscript returns nil for a platform whose output is text already.
func NewTranscript(platform string) *Transcript {
	narrate := streams[platform].narrate
	if narrate == nil {
		return nil
	}
	return &Transcript{narrate: narrate}
}

// Add returns the text of the lines that chunk completes.
func (t *Transcript) Add(chunk []byte) []byte {
	t.out = nil
	for part := range bytes.Lines(chunk) {
		if t.line = append(t.line, part...); part[len(part)-1] == '\n' || len(t.line) > maxEventLine {
			t.endLine()
		}
	}
	return t.out
}

// Close returns the text of a last line that has no end.
func (t *Transcript) Close() []byte {
	t.out = nil
	t.endLine()
	return t.out
}

func (t *Transcript) endLine() {
	if !t.narrate(t, t.line) {
		t.say(string(t.line))
	}
	t.line = nil
}

// appendStreamed adds a piece of a reply that is streamed.
func (t *Transcript) appendStreamed(text string) {
	if text = plainText([]byte(text)); text != "" {
		t.out, t.open = append(t.out, text...), !strings.HasSuffix(text, "\n")
	}
}

// say adds text on lines of its own.
func (t *Transcript) say(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	if t.open {
		t.appendStreamed("\n")
	}
	t.appendStreamed(strings.TrimRight(text, "\r\n") + "\n")
}

// call adds a tool's call, by the argument that says most about it.
func (t *Transcript) call(tool string, arguments ir.JSON) {
	var a struct {
		Command, Pattern, Path, URL, Query, Description string
		File                                            string `json:"file_path"`
		FilePath                                        string
	}
	_ = json.Unmarshal(arguments, &a) // Arguments of another shape are shown as they are.
	t.callOn(tool, cmp.Or(a.Command, a.Pattern, a.File, a.FilePath, a.Path, a.URL, a.Query, a.Description, string(arguments)))
}

func (t *Transcript) callOn(tool, subject string) {
	t.say(strings.TrimSpace("→ " + tool + " " + strings.TrimSpace(excerpt(subject))))
}

func (t *Transcript) result(text string, failed bool) {
	if failed {
		text = "failed: " + strings.TrimSpace(text)
	}
	t.say(excerpt(text))
}

func (t *Transcript) problem(message string) {
	if message != "" {
		t.say("! " + message)
	}
}

// excerpt returns the start of text, indented.
func excerpt(text string) string {
	var b strings.Builder
	lines := 0
	for line := range strings.Lines(strings.TrimRight(text, " \r\n")) {
		if lines++; lines > shownLines {
			continue
		}
		if line = strings.TrimRight(line, "\r\n"); len(line) > shownWidth {
			line = strings.ToValidUTF8(line[:shownWidth], "") + "…"
		}
		b.WriteString("    " + line + "\n")
	}
	if lines > shownLines {
		fmt.Fprintf(&b, "    … %d more lines\n", lines-shownLines)
	}
	return b.String()
}
