package cases

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets/testcase"
	"akm/cmd/akm/internal/wording"
	"akm/engine/simulation"
	"akm/internal/jsondoc"
	"akm/ir"
)

// maxShown bounds the characters of a value that a failure quotes.
const maxShown = 4000

func (t *trial) differs(at testcase.Position, message, expected, got string) {
	fault := t.Fault(at, "unmet-expectation", message, "")
	t.failures = append(t.failures, Failure{fault, wording.Clip(maxShown, expected), wording.Clip(maxShown, got)})
}

// compare holds the outcome against all that the case expects.
func (t *trial) compare(got *simulation.Outcome) {
	want := t.Expect
	if want.Status.Text != got.Status {
		t.differs(want.Status.Position, "the run has another status", want.Status.Text, ending(got))
	}
	if want.Reason.Text != "" && want.Reason.Text != string(got.Reason) {
		t.differs(want.Reason.Position, "the run ended for another reason", want.Reason.Text, ending(got))
	}
	if want.Ran != nil {
		t.compareRan(want.Ran, got.Ran)
	}
	if want.Skipped != nil {
		t.compareSkipped(want.Skipped, got.Skipped)
	}
	outputs := members(got.Outputs)
	for _, output := range want.Outputs {
		if value := outputs[output.Name]; !sameJSON(output.JSON, value) {
			t.differs(output.Position, fmt.Sprintf("output %q differs", output.Name), string(output.JSON), cmp.Or(string(value), "no outputs, since the run is "+got.Status))
		}
	}
	for i, prompt := range want.Prompts {
		t.comparePrompts(prompt, t.sent[i])
	}
}

// ending words how a run ended.
func ending(o *simulation.Outcome) string {
	text := o.Status
	if o.Step != "" {
		text += " at " + o.Step
	}
	if o.Reason != "" {
		text += " (" + string(o.Reason) + ")"
	}
	return strings.TrimSuffix(text+": "+o.Detail, ": ")
}

func list(names []string) string { return "[" + strings.Join(names, ", ") + "]" }

func spelt(steps []testcase.Step) (names []string) {
	for _, step := range steps {
		names = append(names, step.String())
	}
	return names
}

func (t *trial) compareRan(want *testcase.Steps, ran []string) {
	same := 0
	for same < min(len(want.Steps), len(ran)) && want.Steps[same].Matches(wholeName(ran[same])) {
		same++
	}
	if same == max(len(want.Steps), len(ran)) {
		return
	}
	// A long list is shown from just before the difference.
	const lead = 10
	from := func(names []string) string {
		if same > lead {
			names = append([]string{"…"}, names[same-lead:]...)
		}
		return list(names)
	}
	at := want.Position
	if same < len(want.Steps) {
		at = want.Steps[same].Position
	}
	t.differs(at, fmt.Sprint("the units that ran differ, from number ", same+1), from(spelt(want.Steps)), from(ran))
}

// compareSkipped wants a skip for each name, and a name for each skip.
func (t *trial) compareSkipped(want *testcase.Steps, skipped []string) {
	var index testcase.Index[int]
	for i, step := range want.Steps {
		index.Add(step.Name, i)
	}
	met, at, message := map[int]bool{}, want.Position, ""
	for _, path := range skipped {
		found := index.Find(wholeName(path))
		for _, i := range found {
			met[i] = true
		}
		if len(found) == 0 {
			message = cmp.Or(message, path+" was skipped")
		}
	}
	for i, step := range slices.Backward(want.Steps) {
		if !met[i] {
			at, message = step.Position, step.String()+" was not skipped"
		}
	}
	if message != "" {
		t.differs(at, message, list(spelt(want.Steps)), list(skipped))
	}
}

func (t *trial) comparePrompts(want testcase.Prompt, sent []string) {
	if len(sent) == 0 {
		t.differs(want.Position, want.String()+" was sent no prompt", "a prompt", "none")
		return
	}
	// The prompt that comes closest is the one to show.
	var closest string
	var missing []testcase.Text
	for i, prompt := range sent {
		lacks := slices.DeleteFunc(slices.Clone(want.Contains), func(text testcase.Text) bool { return contains(prompt, text.Text) })
		if i == 0 || len(lacks) <= len(missing) {
			closest, missing = prompt, lacks
		}
	}
	if len(missing) > 0 {
		t.differs(missing[0].Position, fmt.Sprintf("no prompt of %s contains all that it should", want.Name), missing[0].Text, closest)
	}
}

// contains also finds text as JSON spells it, since that is how a prompt holds params, items and inputs.
func contains(prompt, text string) bool {
	quoted, _ := ir.Encode(text) // A string always encodes.
	return strings.Contains(prompt, text) || strings.Contains(prompt, string(quoted[1:len(quoted)-1]))
}

// members returns those of a JSON object, which may be absent.
func members(object ir.JSON) (all map[string]ir.JSON) {
	_ = json.Unmarshal(object, &all) // What is absent has none.
	return all
}

// sameJSON compares numbers by value.
func sameJSON(a, b ir.JSON) bool {
	x, errA := jsondoc.Decode(a)
	y, errB := jsondoc.Decode(b)
	return errA == nil && errB == nil && sameTree(x, y)
}

func sameTree(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		other, ok := b.(json.Number)
		x, _ := ir.Number(string(a))
		y, _ := ir.Number(string(other))
		return ok && x == y
	case []any:
		other, ok := b.([]any)
		return ok && slices.EqualFunc(a, other, sameTree)
	case map[string]any:
		other, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, other, sameTree)
	}
	return a == b
}
