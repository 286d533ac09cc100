package engine_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"akm/engine"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

func exportedLines(t *testing.T) (lines []string, records int) {
	data, err := os.ReadFile("../test/e2e/testdata/formats/1/run.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(string(data))), bytes.Count(data, []byte("\n"+`{"record":`))
}

func replayText(t *testing.T, dir, text string) error {
	path := filepath.Join(dir, "run.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := engine.ReplayFile(t.Context(), path)
	return err
}

func TestAnyHarmToAnExportsRecordsIsNamed(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := errors.Join(seed.Value.Set("7"), flag.Set("rapid.checks", "500")); err != nil {
			t.Fatal(err)
		}
	}
	whole, records := exportedLines(t)
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		// Record n is on line n+1, and has the index n.
		lines, n := slices.Clone(whole), rapid.IntRange(1, records).Draw(r, "record")
		switch rapid.SampledFrom([]string{"change", "drop", "swap", "cut"}).Draw(r, "harm") {
		case "change":
			line := []byte(lines[n])
			line[rapid.IntRange(0, len(line)-2).Draw(r, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
			lines[n] = string(line)
		case "drop":
			lines = slices.Delete(lines, n, n+1)
		case "swap":
			other := rapid.IntRange(n+1, len(lines)-1).Draw(r, "with")
			lines[n], lines[other] = lines[other], lines[n]
		case "cut":
			n = rapid.IntRange(1, len(lines)-1).Draw(r, "line")
			lines = append(lines[:n], lines[n][:rapid.IntRange(0, len(lines[n])-2).Draw(r, "length")])
		}
		err := replayText(t, dir, strings.Join(lines, ""))
		if diag.CodeOf(err).Exit() != 1 || !strings.Contains(fmt.Sprint(err), fmt.Sprintf("run.jsonl:%d:", n+1)) {
			r.Fatalf("want exit 1 and line %d, got %v", n+1, err)
		}
	})
}

func TestAnExportReadsAsEditorsSaveIt(t *testing.T) {
	lines, _ := exportedLines(t)
	if err := replayText(t, t.TempDir(), "\ufeff"+strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\r\n")); err != nil {
		t.Error(err)
	}
}

// forge edits a run's events, and mends every hash so that only the rules can tell.
func forge(t *testing.T, edit func(events string) string) string {
	lines, records := exportedLines(t)
	var head string
	for n := 1; n <= records; n++ {
		var line struct {
			Record journal.Record `json:"record"`
			Hash   string         `json:"hash"`
		}
		if err := json.Unmarshal([]byte(lines[n]), &line); err != nil {
			t.Fatal(err)
		}
		line.Record.Prev, line.Record.Events = head, []byte(edit(string(line.Record.Events)))
		head = line.Record.Hash()
		line.Hash = head
		data, err := ir.Encode(line)
		if err != nil {
			t.Fatal(err)
		}
		lines[n] = string(data) + "\n"
	}
	lines[0] = regexp.MustCompile(`"head":"\w+"`).ReplaceAllString(lines[0], `"head":"`+head+`"`)
	text := strings.Join(lines[:len(lines)-1], "")
	return fmt.Sprintf(`%s{"end":"%x"}`, text, sha256.Sum256([]byte(text)))
}

func TestReplayDerivesDecisionsAndDoesNotTrustHashesAlone(t *testing.T) {
	for _, c := range []struct{ old, forged, want string }{
		{"", "", ""},
		{`"approved":true,"by"`, `"approved":false,"by"`, "the rules decide"},
		{`{"gateReached":{"step":"draft"`, `{"gateReached":{"step":"last"`, "the rules decide"},
		{`"Do draft.`, `"Do harm.`, "the plan does not have the hash"},
		{`{"approvalAnswered"`, `{"approvalWaived"`, "record"},
	} {
		err := replayText(t, t.TempDir(), forge(t, func(events string) string { return strings.Replace(events, c.old, c.forged, 1) }))
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %s forged as %s: got %v, want %q", c.old, c.forged, err, c.want)
		}
	}
}

func TestAFileThatIsNoExportIsRefusedUnread(t *testing.T) {
	for size, want := range map[int64]string{0: "header", 1 << 30: "header", 1<<30 + 1: "larger than"} {
		sparse := filepath.Join(t.TempDir(), "sparse.jsonl")
		if err := errors.Join(os.WriteFile(sparse, nil, 0o600), os.Truncate(sparse, size)); err != nil {
			t.Fatal(err)
		}
		if _, err := engine.ReplayFile(t.Context(), sparse); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d bytes: got %v, want %q", size, err, want)
		}
	}
}
