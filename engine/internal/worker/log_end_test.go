package worker

import (
	"fmt"
	"strings"
	"testing"

	"akm/journal"
)

func TestALogPastItsLimitKeepsItsStartAndItsEnd(t *testing.T) {
	line := strings.Repeat("x", 1013) + " %09d\n"
	for _, lines := range []int{maxLog/1024 - 1, 2 * maxLog / 1024} {
		var stored strings.Builder
		l := &attemptLog{closed: make(chan struct{}), send: func(c journal.Chunk) error {
			stored.Write(c.Data)
			return nil
		}}
		for i := range lines {
			l.write("stdout", fmt.Appendf(nil, line, i))
		}
		l.write("stderr", []byte("the end\n"))
		if err := l.close(); err != nil {
			t.Fatal(err)
		}
		start, rest, cut := strings.Cut(stored.String(), "\n[akm: ")
		notice, end, _ := strings.Cut(rest, "\n")
		if !strings.HasPrefix(start, fmt.Sprintf(line, 0)) || !strings.HasSuffix(stored.String(), fmt.Sprintf(line, lines-1)+"the end\n") {
			t.Errorf("%d lines: the start or the end is missing", lines)
		}
		missing := lines*1024 + len("the end\n") - len(start) - len(end)
		if cut != (lines*1024 > maxLog) || cut != (missing > 0) || len(start)+len(end) > maxLog || cut && !strings.HasPrefix(notice, fmt.Sprint(missing, " bytes")) {
			t.Errorf("%d lines: %d bytes are missing, and the notice is %q", lines, missing, notice)
		}
	}
}
