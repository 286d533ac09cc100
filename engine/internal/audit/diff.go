package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Side is one of two runs that are compared.
type Side struct {
	*machine.State
	Blobs machine.Blobs
}

// Change is one thing that differs.
type Change struct {
	// Kind is "source", "param", "setting", "output", "status" or "file".
	Kind   string `json:"kind"`
	StepID string `json:"stepId,omitempty"`
	Field  string `json:"field"`
	// A and B are left out on the side that lacks the field, or if longer than 4 KiB.
	A ir.JSON `json:"a,omitempty"`
	B ir.JSON `json:"b,omitempty"`
	// Diff is a unified diff of prompts, outputs and long values.
	Diff string `json:"diff,omitempty"`
}

// The kinds of change, in the order in which one can lead to another.
const (
	sourceChange  = "source"
	paramChange   = "param"
	settingChange = "setting"
	outputChange  = "output"
	statusChange  = "status"
)

// maxQuoted is the longest value that a change repeats, beside its diff.
const maxQuoted = 4096

// Compare lists what differs, causes before their effects.
func Compare(a, b Side) ([]Change, error) {
	c := comparison{a: a, b: b, changes: []Change{}}
	c.compare(sourceChange, "", sources)
	c.compare(paramChange, "", params)
	c.compare(settingChange, "", planSettings)
	was, is := maps.Collect(a.Plan.Places()), maps.Collect(b.Plan.Places())
	for id := range b.Plan.Places() {
		if was[id] == nil {
			c.changes = append(c.changes, Change{Kind: settingChange, StepID: id, Field: "id", B: quote(id)})
		} else {
			c.compare(settingChange, id, func(s Side) (fields, error) {
				return stepFields(map[*machine.State]*ir.Step{a.State: was[id], b.State: is[id]}[s.State])
			})
		}
	}
	for id := range a.Plan.Places() {
		if is[id] == nil {
			c.changes = append(c.changes, Change{Kind: settingChange, StepID: id, Field: "id", A: quote(id)})
		}
	}
	for _, id := range sharedPaths(a, b.Steps) {
		if was, is := a.Step(id), b.Step(id); is.Spec.Kind() == ir.LoopStep && len(was.Units) != len(is.Units) {
			c.compare(statusChange, id, func(s Side) (fields, error) { return fields{"rounds": ir.JSON(fmt.Sprint(len(s.Step(id).Units)))}, nil })
		}
		if was, is := servedModel(a.Step(id)), servedModel(b.Step(id)); was != "" && is != "" && was != is {
			c.changes = append(c.changes, Change{Kind: settingChange, StepID: id, Field: "servedModel", A: quote(was), B: quote(is)})
		}
		if a.Step(id).Status != b.Step(id).Status {
			c.compare(statusChange, id, func(s Side) (fields, error) { return fields{"status": status(s.Step(id))}, nil })
		} else if was, is := artifact(a.Step(id)), artifact(b.Step(id)); !was.Equal(is) {
			c.compare(outputChange, id, func(s Side) (fields, error) {
				output, err := artifact(s.Step(id)).Load(s.Blobs)
				return fields{"output": output}, err
			})
		}
	}
	return c.changes, c.err
}

// sharedPaths lists those of the steps, and of the steps inside them, that the
// other run has too. A step follows those inside it, which are its causes.
func sharedPaths(other Side, steps []*machine.Step) (paths []string) {
	for _, st := range steps {
		for _, u := range st.Units {
			if u.Frame != nil {
				paths = append(paths, sharedPaths(other, u.Frame.Steps)...)
			}
		}
		if other.Step(st.Path) != nil {
			paths = append(paths, st.Path)
		}
	}
	return paths
}

type comparison struct {
	a, b    Side
	changes []Change
	err     error
}

func (c *comparison) compare(kind, step string, of func(Side) (fields, error)) {
	was, errA := of(c.a)
	is, errB := of(c.b)
	c.err = errors.Join(c.err, errA, errB)
	for _, key := range was.differing(is) {
		change := Change{Kind: kind, StepID: step, Field: key, A: was[key], B: is[key]}
		long := max(len(change.A), len(change.B))
		if kind == outputChange || long > 80 || strings.HasSuffix(key, "prompt") || key == "persona" {
			change.Diff = textDiff(change.A, change.B)
		}
		if long > maxQuoted {
			change.A, change.B = nil, nil
		}
		c.changes = append(c.changes, change)
	}
}

func sources(s Side) (fields, error) {
	hashes := fields{}
	for name, source := range s.namedSources() {
		hashes[name] = quote(source.Hash)
	}
	return hashes, nil
}

func params(s Side) (f fields, err error) {
	data, err := s.Params.Load(s.Blobs)
	if err != nil {
		return nil, err
	}
	return f, json.Unmarshal(data, &f)
}

func planSettings(s Side) (fields, error) {
	return fieldsOf(ir.Plan{Budget: s.Budget, MaxConcurrency: s.Plan.MaxConcurrency, Outputs: s.Plan.Outputs})
}

func servedModel(st *machine.Step) string {
	for _, u := range st.Units {
		if u.Attempts != nil && u.Last().Ended != nil {
			return u.Last().Ended.Model
		}
	}
	return ""
}

func status(st *machine.Step) ir.JSON {
	if st.Status == machine.Failed || st.Status == machine.Blocked {
		return quote(fmt.Sprintf("%s (%s)", st.Status, st.Result.Reason))
	}
	return quote(string(st.Status))
}

func artifact(st *machine.Step) machine.Value {
	if st.Status == machine.Pending {
		return machine.Value{}
	}
	return st.Result.Output
}

func quote(text string) ir.JSON {
	data, _ := ir.Encode(text) // Any string can be encoded.
	return data
}

// textDiff gives the hunks of a unified diff: of the text, if the values are
// strings, and else of their indented JSON.
func textDiff(a, b ir.JSON) string {
	lines := func(value ir.JSON) []byte {
		var text string
		var indented bytes.Buffer
		if json.Unmarshal(value, &text) != nil && json.Indent(&indented, value, "", "  ") == nil {
			text = indented.String()
		}
		return []byte(strings.TrimSuffix(text, "\n") + "\n")
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("a", lines(a), "b", lines(b))), "+++ b\n")
	return hunks
}

func (c Change) String() string {
	values := ""
	if c.Diff == "" {
		values = fmt.Sprintf(" from %s to %s", cmp.Or(string(c.A), "unset"), cmp.Or(string(c.B), "unset"))
	}
	switch {
	case c.Kind == sourceChange && c.A == nil:
		return "source " + c.Field + " is new"
	case c.Kind == sourceChange && c.B == nil:
		return "source " + c.Field + " is no longer read"
	case c.Kind == sourceChange:
		return "source " + c.Field + " changed"
	case c.Field == "id" && c.Kind == settingChange && c.A == nil:
		return "step " + c.StepID + " was added"
	case c.Field == "id" && c.Kind == settingChange:
		return "step " + c.StepID + " was removed"
	case c.StepID == "":
		return fmt.Sprintf("%s %s changed%s", c.Kind, c.Field, values)
	default:
		return fmt.Sprintf("the %s of step %s changed%s", c.Field, c.StepID, values)
	}
}
