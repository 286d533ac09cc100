package machine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func frozenDir(rules machine.RuleSet) string { return fmt.Sprint("testdata/rules", rules) }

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

// replayFrozen verifies each record of a frozen journal, after edit has had its
// text, and returns how many decisions were derived.
func replayFrozen(t *testing.T, file string, edit func(string) string) (s *machine.State, derived int, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	s, blobs := &machine.State{}, memoryBlobs{}
	for line := range strings.Lines(edit(string(data))) {
		var record struct {
			Time   int64
			Seed   uint64
			Events []machine.Event
		}
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&record); err != nil {
			t.Fatal(err)
		}
		facts := slices.DeleteFunc(slices.Clone(record.Events), machine.Event.IsDecision)
		for _, e := range facts {
			if err := s.Apply(e, record.Time); err != nil {
				return s, derived, err
			}
		}
		if err := machine.Verify(s, machine.Tick{Now: record.Time, Seed: record.Seed}, blobs, record.Events[len(facts):]); err != nil {
			return s, derived, err
		}
		derived += len(record.Events) - len(facts)
	}
	return s, derived, nil
}

func replacing(old, with string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, old, with) }
}

func TestEveryEarlierVersionOfTheRulesDecidesAsItDid(t *testing.T) {
	for rules := machine.RuleSet(1); rules < machine.Rules; rules++ {
		files, err := filepath.Glob(frozenDir(rules) + "/*.jsonl")
		if err != nil || len(files) == 0 {
			t.Fatalf("the scenarios of rules %d were not frozen: %v", rules, err)
		}
		for _, file := range files {
			s, derived, err := replayFrozen(t, file, strings.Clone)
			if err != nil || derived == 0 || s.Rules != rules {
				t.Errorf("%s: %d decisions derived under rules %d: %v", file, derived, s.Rules, err)
			}
		}
	}
}

func TestTextForPeopleIsNoPartOfADecision(t *testing.T) {
	s, _, err := replayFrozen(t, frozenDir(1)+"/route.jsonl", replacing("no route chose it", "passed over"))
	if err != nil || s.Step("inner").Result.Detail != "passed over" {
		t.Errorf("a reworded detail: got %+v, %v", s.Step("inner").Result, err)
	}
	if _, _, err := replayFrozen(t, frozenDir(1)+"/gate.jsonl", replacing(`\nMissing:`, " Lacking:")); err != nil {
		t.Errorf("reworded feedback: %v", err)
	}
	_, _, err = replayFrozen(t, frozenDir(1)+"/route.jsonl", replacing(`"reason":"no_route"`, `"reason":"timeout"`))
	if _, ok := errors.AsType[*machine.Divergence](err); !ok {
		t.Errorf("another reason: got %v", err)
	}
}

func TestARunOfLaterRulesOrALaterPlanIsRefused(t *testing.T) {
	for old, later := range map[string]string{
		`"rules":1`:           fmt.Sprintf(`"rules":%d`, machine.Rules+1),
		`"plan":{"version":1`: fmt.Sprintf(`"plan":{"version":%d`, ir.Version+1),
	} {
		if _, _, err := replayFrozen(t, frozenDir(1)+"/chain.jsonl", replacing(old, later)); !errors.Is(err, machine.ErrTooNew) {
			t.Errorf("with %s: got %v", later, err)
		}
	}
}

// The first release ignores the version of the rules, and refuses only unknown fields.
func TestTheFirstReleaseCannotReadANewRun(t *testing.T) {
	data, err := ir.Encode(machine.NewRun("run", &ir.Plan{}))
	if err != nil {
		t.Fatal(err)
	}
	var known struct{ ID, Rules, Scope, Params, PlanHash, Plan, Parent, Origin ir.JSON }
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&known) == nil {
		t.Errorf("it knows every field of %s", data)
	}
}
