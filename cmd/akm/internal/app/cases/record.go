package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/testcase"
	"akm/engine/simulation"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// Record returns a case that repeats a run, and that has passed as the file at path would.
func (r *Runner) Record(ctx context.Context, run *view.Report, path string) ([]byte, error) {
	plan := run.Plan()
	if plan.Kind != ir.KindWorkflow {
		return nil, diag.Errorf(diag.RunStateInvalid, "a case tests a workflow, and this is the run of a %s", plan.Kind)
	}
	recording, err := simulation.Record(ctx, run)
	if err != nil {
		return nil, err
	}
	file := File{Path: path}
	c := &testcase.Case{
		Workflow: testcase.Text{Text: r.nameFor(file, plan)}, Worktree: plan.Flags.Worktree,
		Params: valuesOf(recording.Params), Scheduled: recording.Scheduled,
	}
	if recording.Budget != plan.Budget {
		c.Budget = recording.Budget
	}
	asset, err := r.locate(file, c.Workflow.Text)
	if err != nil {
		return nil, err
	}
	s := r.freeze(asset, c.Worktree)
	if s.err != nil {
		return nil, s.err
	}
	p, outcome, err := repeat(ctx, withBudget(s.plan, c.Budget), recording)
	if err != nil {
		return nil, unrepeatable(plan, err)
	}
	p.fill(c, s, outcome)
	if file.Data, err = c.Format(); err != nil {
		return nil, err
	}
	result, err := r.Run(ctx, file)
	if err == nil && !result.OK {
		err = unrepeatable(plan, errors.New(result.Failures[0].Message))
	}
	return file.Data, err
}

func unrepeatable(plan *ir.Plan, cause error) error {
	err := diag.Errorf(diag.RunStateInvalid, "the run's answers do not make a passing case: %w", cause)
	if changed := resolver.ChangedSources(plan); changed != nil {
		return err.WithHint("Since the run, %s changed. Undo that, or record a new run.", strings.Join(changed, ", "))
	}
	return err.WithHint("The run depended on something that a stub cannot give, such as a cut result or a fault of git. Record another run.")
}

// nameFor returns the shortest ref that leads from a case to the plan's workflow, or else its path.
func (r *Runner) nameFor(file File, plan *ir.Plan) string {
	_, id, _ := strings.Cut(plan.Ref, "//")
	for _, ref := range []string{id, plan.Ref} {
		if asset, err := r.locate(file, ref); err == nil && asset.Path() == plan.Path {
			return ref
		}
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(file.Path))
	if err != nil {
		return plan.Path
	}
	path, err := filepath.Rel(folder, plan.Path)
	if err != nil {
		return plan.Path
	} else if !assets.IsPath(path) || filepath.IsLocal(path) {
		return "./" + path
	}
	return path
}

func valuesOf(object ir.JSON) (values []testcase.Value) {
	all := members(object)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		values = append(values, testcase.Value{Name: name, JSON: all[name]})
	}
	return values
}

// repeat simulates a plan with a run's answers, and wants the same end. The answers' durations
// are kept only if it takes them to get there, as when an item of a map failed before others began.
func repeat(ctx context.Context, plan *ir.Plan, recording *simulation.Recording) (p *playback, got *simulation.Outcome, err error) {
	for _, timed := range []bool{false, true} {
		p = newPlayback(recording, plan.Budget, timed)
		if got, err = simulation.Run(ctx, plan, recording.Start, p); err != nil {
			continue
		}
		want := &recording.Outcome
		outputs := func(o *simulation.Outcome) ir.JSON {
			return ir.JSON(recording.AsSimulated.Replace(cmp.Or(string(o.Outputs), "{}")))
		}
		switch {
		case got.Status != want.Status || got.Reason != want.Reason:
			err = fmt.Errorf("with them the run is %s", ending(got))
		case !sameJSON(outputs(got), outputs(want)):
			err = errors.New("with them the run has other outputs")
		case p.unused > 0 && (!timed || want.Status == string(view.Completed) && p.Resumes == 0):
			err = errors.New("with them the run takes another way")
		default:
			return p, got, nil
		}
	}
	return nil, nil, err
}

// playback is a world that answers from a recording, and notes what it gave.
type playback struct {
	*simulation.Recording
	// left has the answers not yet given, by lane, and unused counts them.
	left    map[string][]ir.Stub
	unused  int
	given   []simulation.Recorded
	resumed int
}

// lane is a name with its items, but without its rounds and loops. Within a lane
// one question follows another, whatever happens beside it.
func lane(whole string) testcase.Name {
	name := wholeName(whole)
	for i, s := range name.Segments {
		if name.Segments[i].Loop = 0; strings.HasPrefix(s.Part, "#") {
			name.Segments[i].Part = ""
		}
	}
	return name
}

// newPlayback leaves out the costs that no cap counts.
func newPlayback(recording *simulation.Recording, budget ir.Budget, timed bool) *playback {
	p := &playback{Recording: recording, left: map[string][]ir.Stub{}, unused: len(recording.Answers)}
	for _, answer := range recording.Answers {
		if !timed {
			answer.TakesMs = 0
		}
		if budget.MaxCostUSD == 0 {
			answer.CostUSD = nil
		}
		if budget.MaxTokens == 0 {
			answer.Tokens = nil
		}
		key := lane(answer.Name).String()
		p.left[key] = append(p.left[key], answer.Stub)
	}
	return p
}

// Answer implements simulation.World.
func (p *playback) Answer(q simulation.Question) (stub ir.Stub, _ error) {
	switch key := lane(q.Name).String(); {
	case len(p.left[key]) > 0:
		stub, p.left[key], p.unused = p.left[key][0], p.left[key][1:], p.unused-1
	case q.Of == simulation.Person, q.Of == simulation.Signal:
		stub.Unanswered = true
	case q.Of != simulation.Git:
		return stub, fmt.Errorf("with them the run reaches %s, which it did not", q.Name)
	}
	p.given = append(p.given, simulation.Recorded{Name: q.Name, Stub: stub})
	return stub, nil
}

// Resume implements simulation.World.
func (p *playback) Resume() bool {
	if p.unused == 0 || p.resumed == p.Resumes {
		return false
	}
	p.resumed++
	return true
}

// fill gives a case the answers that were played, and expects what came of them.
func (p *playback) fill(c *testcase.Case, s *subject, outcome *simulation.Outcome) {
	// short is the step's id if that is unique, and else its place.
	short := func(whole string) testcase.Name {
		name := wholeName(whole)
		if id := name.Segments[len(name.Segments)-1].ID; len(s.steps[id]) == 1 {
			return testcase.Name{Segments: []testcase.Segment{{ID: id}}, Role: name.Role}
		}
		return testcase.Name{Segments: wholeName(name.Place()).Segments, Role: name.Role}
	}
	first, varies := map[string]ir.Stub{}, map[string]bool{}
	for _, answer := range p.given {
		key := short(answer.Name).String()
		if stub, seen := first[key]; !seen {
			first[key] = answer.Stub
		} else if !reflect.DeepEqual(stub, answer.Stub) {
			varies[key] = true
		}
	}
	at := map[string]int{}
	for _, answer := range p.given {
		name := short(answer.Name)
		if name.Role == ir.RoleMerge && answer.Conflict == "" && !varies[name.String()] {
			continue
		} else if varies[name.String()] && strings.Contains(answer.Name, "[") {
			name = lane(answer.Name)
		}
		i, seen := at[name.String()]
		if !seen {
			i, at[name.String()], c.Stubs = len(c.Stubs), len(c.Stubs), append(c.Stubs, testcase.Stubs{Step: testcase.Step{Name: name}})
		}
		c.Stubs[i].Answers = append(c.Stubs[i].Answers, testcase.Answer{Stub: answer.Stub})
	}
	for i, stubs := range c.Stubs {
		c.Stubs[i].Always = !slices.ContainsFunc(stubs.Answers, func(a testcase.Answer) bool { return !reflect.DeepEqual(a, stubs.Answers[0]) })
	}
	c.Resumes = p.resumed
	c.Expect = testcase.Expect{
		Status: testcase.Text{Text: outcome.Status}, Reason: testcase.Text{Text: string(outcome.Reason)},
		Ran: &testcase.Steps{}, Skipped: &testcase.Steps{}, Outputs: valuesOf(outcome.Outputs),
	}
	for _, name := range outcome.Ran {
		c.Expect.Ran.Steps = append(c.Expect.Ran.Steps, testcase.Step{Name: short(name)})
	}
	// A skip keeps its round and item, so that a condition which is turned around shows.
	for _, path := range outcome.Skipped {
		c.Expect.Skipped.Steps = append(c.Expect.Skipped.Steps, testcase.Step{Name: wholeName(path)})
	}
}
