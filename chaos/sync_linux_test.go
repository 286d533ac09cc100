package chaos_test

import (
	"encoding/hex"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/internal/pack/packtest"
	"akm/test/e2e"
)

const chain = `---
steps:
  - {id: a, unit: {exec: {command: [expr, "70000", "+", "1"]}}}
  - {id: b, unit: {exec: {command: [expr, "70000", "+", "2"]}}}
  - {id: c, unit: {exec: {command: [expr, "70000", "+", "3"]}}}
---
## a
Add.
## b
Add.
## c
Add.
`

var (
	// A line of strace -f -y starts with the thread. A call that another
	// interrupts is split into an "unfinished" line and a "resumed" one.
	recordWrite = regexp.MustCompile(`^\d+ +p?write(?:64)?\(\d+<(\S+/AKM_RECORDS/\S+\.blk)>`)
	syncBegins  = regexp.MustCompile(`^(\d+) +f(?:data)?sync\(\d+<(\S+?)>`)
	syncEnds    = regexp.MustCompile(`^(\d+) +(?:<\.\.\. )?f(?:data)?sync.*= 0$`)
)

// written returns the text in a line whose bytes strace -x gave in hex.
func written(line string) string {
	data, _ := hex.DecodeString(strings.ReplaceAll(strings.Split(line, `"`)[1], `\x`, "")) // Other lines have no record.
	return packtest.Unpacked(data)
}

// syncedBefore reports whether a record with the text was written, and its file
// then synced, before the first line that has effect.
func syncedBefore(trace []string, text, effect string) bool {
	end := slices.IndexFunc(trace, func(line string) bool { return strings.Contains(line, effect) })
	file, syncing := "", map[string]bool{}
	for _, line := range trace[:max(0, end)] {
		if found := recordWrite.FindStringSubmatch(line); found != nil && file == "" && strings.Contains(written(line), text) {
			file = found[1]
		}
		if found := syncBegins.FindStringSubmatch(line); found != nil {
			syncing[found[1]] = found[2] == file
		}
		if found := syncEnds.FindStringSubmatch(line); found != nil && syncing[found[1]] {
			return true
		}
	}
	return false
}

func TestAResultIsSyncedBeforeTheNextStepIsSpawned(t *testing.T) {
	t.Parallel()
	strace, err := exec.LookPath("strace")
	if err != nil || exec.Command(strace, "true").Run() != nil {
		t.Skip("needs a working strace")
	}
	s := e2e.NewWith(t, e2e.ChaosBinary(t))
	s.Write("chain.md", chain)
	cmd := s.Command("workflow", "run", "chain.md")
	cmd.Path = strace
	cmd.Args = append(strings.Fields("strace -f -y -x -qq -s 65536 -o trace -e trace=execve,write,pwrite64,fsync,fdatasync"), cmd.Args...)
	s.StartCommand(cmd).Wait().WantExit(0)
	trace := strings.Split(s.Read("trace"), "\n")
	unsynced := slices.DeleteFunc(slices.Clone(trace), syncBegins.MatchString)

	spawn := func(n string) string { return `["expr", "70000", "+", "` + n + `"]` }
	for _, c := range []struct{ record, effect string }{
		{`"attemptClaimed":{"attempt":1,`, spawn("1")},
		{`"70001"`, spawn("2")},
		{`"attemptClaimed":{"attempt":2}`, spawn("2")},
		{`"70002"`, spawn("3")},
		{`"attemptClaimed":{"attempt":3}`, spawn("3")},
		{`"70003"`, `\"done\": true`},
	} {
		if !syncedBefore(trace, c.record, c.effect) {
			t.Errorf("%s was not on disk before %s", c.record, c.effect)
		}
		if syncedBefore(unsynced, c.record, c.effect) {
			t.Errorf("%s seems synced in a trace that has no syncs", c.record)
		}
	}
}
