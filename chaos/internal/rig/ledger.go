package rig

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// ledgerFile has a line for each thing that really happened. The journal plays
// no part in writing it.
const ledgerFile = "ledger"

// The kinds of entry.
const (
	// A step writes these three, with its unit and attempt.
	started    = "start"
	ended      = "end"
	overlapped = "overlap"
	// turned, with a number after it, is written by an agent as it begins a turn.
	turned = "turn"
	// called is written by the model, with the unit.
	called = "call"
	// appended has the hash and number of a record that the journal acknowledged.
	appended = "appended"
	// delivered has an attempt whose result the driver or the inbox acknowledged.
	delivered = "delivered"
	// killed has the id of a process that is about to be killed.
	killed = "killed"
	// pruned has the status of a run that prune is about to delete. It may be
	// killed before it can list what it took.
	pruned = "pruned"
	// injected names a fault.
	injected = "fault"
)

// none fills a field that an entry has no use for.
const none = "-"

type entry struct {
	kind, run, name string
	n               int
}

func (r *Rig) note(e entry) {
	file, err := os.OpenFile(r.Path(ledgerFile), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = fmt.Fprintln(file, e.kind, e.run, e.name, e.n)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		r.tb.Errorf("writing the ledger: %v", err)
	}
}

func (r *Rig) ledger() (entries []entry) {
	for line := range strings.Lines(r.Read(ledgerFile)) {
		if fields := strings.Fields(line); len(fields) == 4 {
			n, _ := strconv.Atoi(fields[3])
			entries = append(entries, entry{fields[0], fields[1], fields[2], n})
		} else {
			r.tb.Errorf("the ledger has the line %q", line)
		}
	}
	return entries
}

// Starts counts the attempts of a step that have begun, in any run.
func (r *Rig) Starts(step string) (n int) {
	for _, e := range r.ledger() {
		if e.kind == started && (strings.HasPrefix(e.name, step+":") || strings.HasPrefix(e.name, step+".")) {
			n++
		}
	}
	return n
}

// Excuse tells the checker that a worker is killed or cut off by other means
// than the rig's. No other worker may lose an attempt.
func (r *Rig) Excuse(pid int) { r.note(entry{killed, none, none, pid}) }
