package machine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"akm/engine/internal/machine"
	"akm/ir"
)

// frozenRecord is one line of a frozen journal.
type frozenRecord struct {
	Time   int64     `json:"time"`
	Seed   uint64    `json:"seed"`
	Events []ir.JSON `json:"events"`
}

func frozenDir(rules int) string { return fmt.Sprint("testdata/rules", rules) }

// freezeJournal never replaces a file, since a frozen journal stands for what users have stored.
func freezeJournal(t *testing.T, name string, w *world) {
	w.must(os.MkdirAll(frozenDir(machine.Rules), 0o755))
	file, err := os.OpenFile(filepath.Join(frozenDir(machine.Rules), name+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	w.must(err)
	from := 0
	for _, end := range w.ends {
		if end == from {
			continue
		}
		record := frozenRecord{Time: w.log[end-1].at, Seed: seed}
		for ; from < end; from++ {
			record.Events = append(record.Events, w.log[from].event)
		}
		line, err := ir.Encode(record)
		_, writeErr := fmt.Fprintf(file, "%s\n", line)
		w.must(errors.Join(err, writeErr))
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
}
