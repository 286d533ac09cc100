package machine_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"akm/engine/internal/machine"
	"akm/ir"
)

var (
	update = flag.Bool("update", false, "rewrite the scenarios' expected decisions")
	freeze = flag.Bool("freeze", false, "store the scenarios as the journals of the current rules")
)

// A scenario is a plan in YAML, a line "---", and then commands, each on a line
// that starts with ">" and followed by the decisions it leads to. Commands that
// are joined by "and" share a record.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got, w := play(t, string(want))
			if *freeze {
				freezeJournal(t, strings.TrimSuffix(filepath.Base(file), ".txt"), w)
			}
			if *update {
				err = os.WriteFile(file, []byte(got), 0o600)
			} else if got != string(want) {
				err = fmt.Errorf("the scenario went like this:\n%s", got)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func play(t *testing.T, scenario string) (string, *world) {
	head, script, _ := strings.Cut(scenario, "---\n")
	var source struct {
		ir.Plan
		Steps  []ir.Step       `json:"steps"`
		Given  ir.JSON         `json:"given"`
		Parent *machine.Parent `json:"parent"`
	}
	fromYAML(t, head, &source)
	source.MaxConcurrency = cmp.Or(source.MaxConcurrency, 64)
	if source.Jobs == nil {
		source.Jobs = []ir.Job{{ID: "main", Steps: source.Steps}}
	}
	w := newWorld(t, &source.Plan, cmp.Or(string(source.Given), "{}"), source.Parent)

	out := head + "---\n"
	for line := range strings.Lines(script) {
		if command, ok := strings.CutPrefix(line, "> "); ok {
			for fact := range strings.SplitSeq(strings.TrimSpace(command), " and ") {
				obey(t, w, fact)
			}
			out += line
			for _, e := range w.decide() {
				data, err := ir.Encode(e)
				w.must(err)
				name, fields, _ := strings.Cut(string(data[2:len(data)-1]), `":`)
				out += fmt.Sprintf("  %s %s\n", name, fields)
			}
			w.refold()
		} else if !strings.HasPrefix(line, "  ") {
			out += line
		}
	}
	return out, w
}

func obey(t *testing.T, w *world, command string) {
	words := append(strings.SplitN(command, " ", 3), "", "")
	n, _ := strconv.Atoi(words[1])
	switch words[0] {
	case "drive", "resume":
		var epoch machine.DriverStarted
		fromYAML(t, strings.TrimPrefix(command, words[0]), &epoch)
		w.apply(machine.Event{DriverStarted: &epoch})
		if words[0] == "resume" {
			w.apply(machine.Event{RunReopened: &machine.RunReopened{}})
		}
	case "amend":
		var amendment machine.RunAmended
		fromYAML(t, strings.TrimPrefix(command, words[0]), &amendment)
		w.apply(machine.Event{RunAmended: &amendment})
	case "restore":
		w.apply(machine.Event{RunRestored: &machine.RunRestored{}})
	case "claim":
		w.claim(n)
	case "ok":
		var output ir.JSON
		fromYAML(t, words[2], &output)
		w.end(machine.AttemptEnded{Attempt: n, Output: machine.Value{JSON: output}})
	case "json":
		w.end(machine.AttemptEnded{Attempt: n, Output: machine.Value{JSON: ir.JSON(words[2])}})
	case "end":
		report := machine.AttemptEnded{Attempt: n, Output: machine.Value{JSON: ir.JSON("null")}}
		fromYAML(t, words[2], &report)
		w.end(report)
	case "spend":
		spent := machine.AttemptSpent{Attempt: n}
		fromYAML(t, words[2], &spent.Usage)
		w.claim(n)
		w.apply(machine.Event{AttemptSpent: &spent})
	case "lose", "unstarted":
		w.claim(n)
		w.apply(machine.Event{AttemptLost: &machine.AttemptLost{Attempt: n, Unstarted: words[0] == "unstarted"}})
	case "approve", "reject":
		w.apply(machine.Event{ApprovalAnswered: &machine.ApprovalAnswered{Step: words[1], Approved: words[0] == "approve", By: "user", Comment: words[2]}})
	case "signal":
		var data ir.JSON
		fromYAML(t, words[2], &data)
		w.must(w.state.CheckSignal(words[1], data))
		w.apply(machine.Event{SignalSent: &machine.SignalSent{Name: words[1], Data: machine.Value{JSON: data}, By: "user"}})
	case "stop":
		w.apply(machine.Event{StopRequested: &machine.StopRequested{Cause: machine.Cause(words[1])}})
	case "clock":
		w.now = int64(n)
	default:
		t.Fatalf("unknown command %q", command)
	}
}

func fromYAML[T any](t *testing.T, text string, into *T) {
	t.Helper()
	var tree any
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		t.Fatal(err)
	}
	data, err := ir.Canonical(tree)
	if err != nil {
		t.Fatal(err)
	}
	dec := json.NewDecoder(strings.NewReader(string(data)))
	dec.DisallowUnknownFields()
	if err := dec.Decode(into); err != nil {
		t.Fatal(err)
	}
}
