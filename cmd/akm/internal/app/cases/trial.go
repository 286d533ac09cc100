package cases

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"akm/assets/testcase"
	"akm/cmd/akm/internal/wording"
	"akm/engine/simulation"
	"akm/ir"
	"akm/resolver"
)

// errNoAnswer ends a simulation whose failure has been noted.
var errNoAnswer = errors.New("the case has no answer")

// trial is one case under way. It is the world of its simulation.
type trial struct {
	*testcase.Case
	failures []Failure

	// stubs and prompts lead to places in the case's lists, and so do used and sent.
	stubs, prompts testcase.Index[int]
	used           []int
	sent           [][]string
	resumed        int
	// last is where the latest answer was written.
	last testcase.Position
}

func newTrial(c *testcase.Case) *trial {
	t := &trial{Case: c, used: make([]int, len(c.Stubs)), sent: make([][]string, len(c.Expect.Prompts))}
	for i, s := range c.Stubs {
		t.stubs.Add(s.Name, i)
	}
	for i, p := range c.Expect.Prompts {
		t.prompts.Add(p.Name, i)
	}
	return t
}

func (t *trial) fail(at testcase.Position, code, message, remedy string) {
	t.failures = append(t.failures, Failure{Diagnostic: t.Fault(at, code, message, remedy)})
}

// bind returns the run's params.
func (t *trial) bind(declared map[string]ir.JSON) ir.JSON {
	names, given, bound := slices.Sorted(maps.Keys(declared)), map[string]testcase.Value{}, map[string]ir.JSON{}
	for _, param := range t.Params {
		if given[param.Name] = param; declared[param.Name] == nil {
			t.fail(param.Position, "unknown-param", fmt.Sprintf("the workflow has no param %.64q", param.Name), choices(param.Name, "params", names))
		}
	}
	for _, name := range names {
		param, isGiven := given[name]
		if !isGiven {
			param.Position = t.Workflow.Position
		}
		if value, err := resolver.BindValue(declared[name], param.JSON); err != nil {
			t.fail(param.Position, "invalid-param", fmt.Sprintf("param %q %v", name, err), `Give it a value that the workflow takes, under "params".`)
		} else if value != nil {
			bound[name] = value
		}
	}
	params, _ := ir.Encode(bound) // Each value is JSON already.
	return params
}

// checkNames refuses a name that can stand for nothing in the workflow.
func (t *trial) checkNames(s *subject) {
	check := func(step testcase.Step, what string, fits func(*ir.Step) bool) {
		if steps := s.steps[step.Place()]; steps == nil {
			var known []string
			for candidate := range s.plan.Steps() {
				known = append(known, candidate.ID)
			}
			t.fail(step.Position, "unknown-step", fmt.Sprintf("the workflow has no step %q", step.Place()), choices(step.Place(), "steps", known))
		} else if !slices.ContainsFunc(steps, fits) {
			t.fail(step.Position, "unknown-step", fmt.Sprintf("%s names nothing that %s", step.Name, what),
				"Name the step that does the work, and not one around it. For its gate, add :check, :judge or :approval.")
		}
	}
	for _, stubs := range t.Stubs {
		check(stubs.Step, "takes an answer", func(step *ir.Step) bool { return takesAnswer(step, stubs.Role) })
	}
	for _, prompt := range t.Expect.Prompts {
		check(prompt.Step, "has a prompt", func(step *ir.Step) bool {
			unit := unitOf(step, prompt.Role)
			return unit != nil && unit.Request.Exec == nil
		})
	}
	for i := 0; t.Expect.Ran != nil && i < len(t.Expect.Ran.Steps); i++ {
		ran := t.Expect.Ran.Steps[i]
		check(ran, "runs a program or a model", func(step *ir.Step) bool { return unitOf(step, ran.Role) != nil })
	}
	for i := 0; t.Expect.Skipped != nil && i < len(t.Expect.Skipped.Steps); i++ {
		skipped := t.Expect.Skipped.Steps[i]
		check(skipped, "can be skipped", func(*ir.Step) bool { return skipped.Role == ir.RoleStep })
	}
	for _, output := range t.Expect.Outputs {
		if _, declared := s.plan.Outputs[output.Name]; !declared {
			t.fail(output.Position, "unknown-output", fmt.Sprintf("the workflow has no output %.64q", output.Name),
				choices(output.Name, "outputs", slices.Sorted(maps.Keys(s.plan.Outputs))))
		}
	}
}

func unitOf(step *ir.Step, role ir.Role) *ir.Unit {
	return map[ir.Role]*ir.Unit{ir.RoleStep: step.Unit, ir.RoleCheck: step.Check(), ir.RoleJudge: step.Judge()}[role]
}

func takesAnswer(step *ir.Step, role ir.Role) bool {
	switch role {
	case ir.RoleStep:
		return step.Unit != nil || step.Approval != nil || step.Wait != nil && step.Wait.Signal != ""
	case ir.RoleApproval:
		return step.Gate != nil && step.Gate.Approval
	case ir.RoleMerge:
		return step.Isolated()
	default:
		return unitOf(step, role) != nil
	}
}

// wholeName reads a name that a simulation gave.
func wholeName(text string) testcase.Name {
	name, _ := testcase.ParseName(text) // One that does not parse matches nothing.
	return name
}

// Answer implements simulation.World. Of the names that match, the narrowest answers.
func (t *trial) Answer(q simulation.Question) (none ir.Stub, _ error) {
	name := wholeName(q.Name)
	for _, i := range t.prompts.Find(name) {
		if q.Prompt != nil {
			prompt, err := q.Prompt()
			if t.sent[i] = append(t.sent[i], prompt); err != nil {
				return none, err
			}
		}
	}
	found := t.stubs.Find(name)
	slices.SortFunc(found, func(a, b int) int { return t.Stubs[b].Compare(t.Stubs[a].Name) })
	switch {
	case len(found) == 0 && q.Of == simulation.Git:
		return none, nil
	case len(found) == 0:
		id := testcase.Name{Segments: []testcase.Segment{{ID: name.Segments[len(name.Segments)-1].ID}}, Role: name.Role}
		t.fail(t.StubsAt, "missing-stub", fmt.Sprintf("the run reached %s, which has no stub", q.Name),
			fmt.Sprintf("If it should, add %s under \"stubs\", with %s.", id, q.Of.Example()))
		return none, errNoAnswer
	case len(found) > 1 && t.Stubs[found[0]].Compare(t.Stubs[found[1]].Name) == 0:
		t.fail(t.Stubs[found[0]].Position, "ambiguous-stub", fmt.Sprintf("%s and %s both stand for %s", t.Stubs[found[0]].Name, t.Stubs[found[1]].Name, q.Name),
			"Add a stub under its whole path.")
		return none, errNoAnswer
	}
	stubs, next := t.Stubs[found[0]], t.used[found[0]]
	if t.used[found[0]]++; stubs.Always {
		next = 0
	} else if next == len(stubs.Answers) {
		t.fail(stubs.Position, "missing-stub", fmt.Sprintf("the run reached %s, and %s has only %s", q.Name, stubs.Name, wording.Count(next, "answer")),
			"If it should, add one to the list. One answer with no list is given every time.")
		return none, errNoAnswer
	}
	t.last = stubs.Answers[next].Position
	return stubs.Answers[next].Stub, nil
}

// Resume implements simulation.World.
func (t *trial) Resume() bool {
	if t.resumed == t.Resumes {
		return false
	}
	t.resumed++
	return true
}

// checkUsed fails what the case gave, and the run did not take.
func (t *trial) checkUsed() {
	const remedy = "Remove it, or find out why the run did not get there."
	for i, stubs := range t.Stubs {
		if used := t.used[i]; used == 0 {
			t.fail(stubs.Position, "unused-stub", fmt.Sprintf("the stub of %s was never used", stubs.Name), remedy)
		} else if used < len(stubs.Answers) {
			t.fail(stubs.Answers[used].Position, "unused-stub", fmt.Sprintf("answer %d of %s was never used", used+1, stubs.Name), remedy)
		}
	}
	if t.resumed < t.Resumes {
		t.differs(t.ResumesAt, "the run did not fail or block that often", wording.Count(t.Resumes, "resume"), fmt.Sprint(t.resumed))
	}
}
