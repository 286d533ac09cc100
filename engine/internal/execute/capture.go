package execute

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"akm/internal/secret"
)

const (
	// maxOutput is how much of each of an exec unit's streams is kept and logged.
	maxOutput = 8 << 20
	// maxReply bounds an HTTP response.
	maxReply = 128 << 20
	// maxEvents is how much of the end of a harness's output its parser gets at least.
	maxEvents = 32 << 20
	// maxStderr is how much of the end of stderr a harness's parser gets, in bytes.
	maxStderr = 64 << 10
	// stderrTail is how much of it a Result has, in characters.
	stderrTail = 2000
)

// head keeps the first limit bytes written to it, and counts them all.
type head struct {
	limit int
	data  []byte
	total int64
}

func (h *head) Write(chunk []byte) (int, error) {
	h.total += int64(len(chunk))
	h.data = append(h.data, chunk[:min(len(chunk), h.limit-len(h.data))]...)
	return len(chunk), nil
}

func (h *head) cut() bool { return h.total > int64(h.limit) }

// tail keeps at least the last limit bytes written to it, and at most twice that.
type tail struct {
	limit int
	data  []byte
	cut   bool
}

func (t *tail) add(chunk []byte) {
	if t.data = append(t.data, chunk...); len(t.data) > 2*t.limit {
		t.data, t.cut = append(t.data[:0], t.data[len(t.data)-t.limit:]...), true
	}
}

func (t *tail) Write(chunk []byte) (int, error) {
	t.add(chunk)
	return len(chunk), nil
}

// text returns the last stderrTail characters, without trailing newlines.
func (t *tail) text() string {
	text := strings.TrimRight(string(t.data), "\r\n")
	start := len(text)
	for n := 0; n < stderrTail && start > 0; n++ {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return strings.ToValidUTF8(text[start:], "\ufffd")
}

// logs scrubs an attempt's two streams on their way to Job.Log. One goroutine writes both.
type logs struct {
	stdout, stderr *secret.Stream
	// lastErrors is the end of stderr, scrubbed.
	lastErrors tail
}

// openLogs returns logs that pass on at most limit bytes of each stream.
func (a *attempt) openLogs(limit int) *logs {
	l := &logs{lastErrors: tail{limit: maxStderr}}
	bounded := func(stream string) func([]byte) {
		room := limit
		return func(chunk []byte) {
			if a.Log == nil || room < 0 {
				return
			}
			if kept := chunk[:min(len(chunk), room)]; len(kept) > 0 {
				a.Log(stream, kept)
			}
			if room -= len(chunk); room < 0 {
				a.Log(stream, fmt.Appendf(nil, "\n[akm: the log of %s ends here, at %d MiB]\n", stream, limit>>20))
			}
		}
	}
	logErrors := bounded("stderr")
	l.stdout = a.secrets.Stream(bounded("stdout"))
	l.stderr = a.secrets.Stream(func(chunk []byte) {
		l.lastErrors.add(chunk)
		logErrors(chunk)
	})
	return l
}

func (l *logs) flush() {
	l.stdout.Flush()
	l.stderr.Flush()
}
