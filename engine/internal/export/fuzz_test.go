package export_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

// FuzzExport reads each input as it is, and then with its hashes made good,
// as no change would otherwise get past them to the events.
func FuzzExport(f *testing.F) {
	seed, err := os.ReadFile("testdata/run.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	path := filepath.Join(f.TempDir(), "run.jsonl")
	if read(f, path, seed) == nil || !bytes.Equal(reseal(seed), seed) {
		f.Fatal("the seed is refused, or is changed by resealing")
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, reseal(data)} {
			replay := read(t, path, data)
			if replay == nil {
				continue
			}
			show(t, replay.Report)
			var again bytes.Buffer
			if err := replay.Export(t.Context(), &again); err != nil {
				t.Fatalf("what was read cannot be written: %v", err)
			}
			if back := read(t, path, again.Bytes()); back == nil || back.Head != replay.Head {
				t.Fatalf("what was written reads back as %+v", back)
			}
		}
	})
}

// read returns nil for a file that is refused.
func read(tb testing.TB, path string, data []byte) *engine.Replay {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		tb.Fatal(err)
	}
	replay, err := engine.ReplayFile(tb.Context(), path)
	if code := diag.CodeOf(err); err != nil && code != diag.JournalDamaged && code != diag.Incompatible {
		tb.Fatalf("refused, but not as damaged or too new: %v", err)
	}
	return replay
}

// show asks what `akm workflow show` and `diff` do. Any answer but a panic will do,
// except that a run cannot differ from itself.
func show(t *testing.T, r *view.Report) {
	ctx := t.Context()
	_, _ = r.Run(ctx)
	_, _ = r.Timeline(ctx, "")
	_, _ = r.Attempts(ctx, "")
	_, _ = r.LastReply(ctx)
	_, _, _ = r.Units(), r.Spans(), r.Notices()
	for _, step := range r.Steps() {
		_, _ = r.Evidence(ctx, step.ID)
		_, _ = r.Inputs(ctx, step.ID)
		_, _, _ = r.Items(ctx, step.ID, view.ItemQuery{})
	}
	if d, err := view.Diff(ctx, r, r); err == nil && len(d.Changes) > 0 {
		t.Fatalf("the run differs from itself: %v", d.Changes)
	}
}

// reseal keeps the lines that are JSON, and gives them a new header, chain and end.
func reseal(data []byte) []byte {
	type line struct {
		Record *journal.Record `json:"record,omitempty"`
		Hash   string          `json:"hash,omitempty"`
		Log    json.RawMessage `json:"log,omitempty"`
	}
	var records, logs []byte
	var last journal.Record
	var head string
	for text := range bytes.Lines(data) {
		var l line
		if json.Unmarshal(text, &l) != nil {
			continue
		}
		if l.Log != nil {
			logs = append(logs, text...)
		} else if l.Record != nil {
			l.Record.N, l.Record.Prev = last.N+1, head
			l.Record.Events = withPlanHash(l.Record.Events)
			last, head = *l.Record, l.Record.Hash()
			encoded, _ := ir.Encode(line{Record: l.Record, Hash: head})
			records = fmt.Appendf(records, "%s\n", encoded)
		}
	}
	file := fmt.Appendf(nil, `{"format":"akm-run","version":1,"run":%q,"records":%d,"head":%q}`+"\n%s%s", last.Run, last.N, head, records, logs)
	return fmt.Appendf(file, `{"end":"%x"}`+"\n", sha256.Sum256(file))
}

func withPlanHash(events []byte) []byte {
	var decoded []struct {
		RunStarted struct {
			Plan     *ir.Plan
			PlanHash string
		}
	}
	if json.Unmarshal(events, &decoded) != nil || len(decoded) == 0 || decoded[0].RunStarted.Plan == nil {
		return events
	}
	hash, _ := decoded[0].RunStarted.Plan.Hash()
	return bytes.Replace(events, []byte(decoded[0].RunStarted.PlanHash), []byte(hash), 1)
}
