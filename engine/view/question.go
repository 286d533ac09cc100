package view

import (
	"context"
	"maps"
	"slices"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

// maxNeedsShown bounds the outputs that a question with no inputs is given.
const maxNeedsShown = 5

// Question is a step that a person can answer now, with all that they should see first.
type Question struct {
	Step Step
	// Asking counts the times that the step has begun, and so tells this question from its others.
	Asking int
	// Subjects are the step's inputs or, if it has none, the outputs of the steps that it needs.
	Subjects []Subject
	// Edits are the changes to the files that the answer is about.
	Edits Edits
	// Earlier has the answers that the step was given before.
	Earlier []Answer
}

// Subject is a value that a question is about.
type Subject struct {
	Reference string
	Value     ir.JSON
}

// Answer is a person's reply to an approval step or a gate.
type Answer struct {
	Approved    bool
	By, Comment string
	At          time.Time
}

func describeAnswer(given machine.GivenAnswer) Answer {
	return Answer{given.Approved, given.By, given.Comment, instant(given.AnsweredAt)}
}

// Answers returns all that a step has been given, in order.
func (r *Report) Answers(step string) (answers []Answer) {
	if st := r.State.Step(step); st != nil {
		for _, given := range st.Answers {
			answers = append(answers, describeAnswer(given))
		}
	}
	return answers
}

// awaiting returns the steps that wait, if the run can take what they wait for.
func (r *Report) awaiting() []*machine.Step {
	if s := r.State; !r.Foreign && (s.Status == machine.Active || s.Status == machine.Blocked) {
		return s.Waiting()
	}
	return nil
}

// Questions returns the first few that wait for an answer, and the count of them all.
// If step is set, they are of that step and those inside it.
func (r *Report) Questions(ctx context.Context, step string, limit int) (questions []Question, total int, err error) {
	g, blobs, of := r.standing(), history.ReadOnly(ctx, r.Source), r.State.Step(step)
	for _, st := range r.awaiting() {
		if !st.Asking() || of != nil && !st.Within(of) {
			continue
		}
		if total++; total > limit {
			continue
		}
		q := Question{Step: g.step(st), Asking: st.Loop, Edits: r.editsInQuestion(st), Earlier: r.Answers(st.Path)}
		if err := q.addSubjects(st, blobs); err != nil {
			return nil, 0, err
		}
		questions = append(questions, q)
	}
	return questions, total, nil
}

func (q *Question) addSubjects(st *machine.Step, blobs machine.Blobs) error {
	if err := q.Step.addInputs(st, blobs); err != nil {
		return err
	}
	for _, reference := range slices.Sorted(maps.Keys(q.Step.Inputs)) {
		q.Subjects = append(q.Subjects, Subject{reference, q.Step.Inputs[reference]})
	}
	for _, other := range st.Frame.Steps {
		kind := other.Spec.Kind()
		if q.Step.Inputs != nil || len(q.Subjects) == maxNeedsShown {
			break
		} else if other.Status != machine.Completed || kind == ir.ApprovalStep || kind == ir.RouteStep || !slices.Contains(st.Spec.Needs, other.Spec.ID) {
			continue
		}
		output, err := other.Result.Output.Load(blobs)
		if err != nil {
			return err
		}
		if !slices.Contains([]string{"", "null", `""`}, string(output)) {
			q.Subjects = append(q.Subjects, Subject{"steps." + other.Spec.ID + ".output", output})
		}
	}
	return nil
}

// AwaitedSignal is one that the run can take now.
type AwaitedSignal struct {
	Name string
	// Step would get it, and Others counts the steps that wait for one after that.
	Step   Step
	Others int
	// Asking is as in Question.
	Asking int
	// Schema is that of its data, if there is one.
	Schema ir.JSON
}

// Signals returns one for each name that a step waits for. If step is set, it
// returns only those that would go to that step or to one inside it.
func (r *Report) Signals(step string) (signals []AwaitedSignal) {
	g, of := r.standing(), r.State.Step(step)
	for _, st := range r.awaiting() {
		if at := slices.IndexFunc(signals, func(s AwaitedSignal) bool { return s.Name == st.Signal() }); at >= 0 {
			signals[at].Others++
		} else if st.Signal() != "" {
			signals = append(signals, AwaitedSignal{Name: st.Signal(), Step: g.step(st), Asking: st.Loop, Schema: st.Spec.Output})
		}
	}
	return slices.DeleteFunc(signals, func(s AwaitedSignal) bool { return of != nil && !r.State.Step(s.Step.ID).Within(of) })
}
