package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"akm/engine/internal/machine"
	"akm/ir"
	"akm/schemas"
)

// tester is who gives an answer or a signal, if its stub does not say.
const tester = "tester"

func (r *run) askUnit(a *machine.Attempt) error {
	if err := r.apply(machine.Event{AttemptClaimed: &machine.AttemptClaimed{Attempt: a.Number}}); err != nil {
		return err
	}
	u := a.Unit
	q := Question{Name: unitName(u), Of: askedBy(u)}
	if q.Of != Program {
		q.Prompt = func() (string, error) { return r.prompt(a) }
	}
	if len(u.Attempts) == 1 {
		r.outcome.Ran = append(r.outcome.Ran, q.Name)
	}
	stub, err := r.ask(q)
	if err != nil {
		return err
	}
	if limit := r.limitMs(a); stub.TakesMs > limit {
		stub = ir.Stub{Reason: ir.ReasonTimeout, TakesMs: limit, CostUSD: stub.CostUSD, Tokens: stub.Tokens}
	}
	ended := report(stub, u)
	ended.Attempt, ended.StartedAt, ended.EndedAt = a.Number, r.now, r.now+stub.TakesMs
	output, err := outputOf(stub, q, u)
	if err != nil {
		return err
	}
	if ended.Exports, err = r.exportsOf(stub, q, u); err != nil {
		return err
	}
	ended.Output, err = machine.NewValue(output, r.blobs)
	r.send(stub.TakesMs, machine.Event{AttemptEnded: ended})
	return err
}

// report is how a worker would tell of an attempt that went as the stub says, less its output.
func report(stub ir.Stub, u *machine.Unit) *machine.AttemptEnded {
	request := u.Spec().Request
	ended := &machine.AttemptEnded{
		Failure: stub.Reason, ExitCode: stub.ExitCode, Transient: stub.Transient, Systemic: stub.Systemic, Down: stub.Down || stub.Transient,
		Usage: ir.Usage{InputTokens: stub.Tokens, CostUSD: stub.CostUSD},
	}
	if stub.Reason == "" {
		return ended
	}
	ended.Detail = cmp.Or(stub.Message, string(stub.Reason))
	ended.Mismatch = (request.OutputSchema != nil || u.IsJudge()) && (stub.Reason == ir.ReasonValidation || stub.Reason == ir.ReasonParseError)
	if stub.Reason == ir.ReasonNonZeroExit {
		ended.ExitCode = cmp.Or(stub.ExitCode, new(1))
	}
	if !toldOnStderr(u, stub.Reason) {
		return ended
	}
	if ended.Stderr = stub.Message; stub.Reason == ir.ReasonNonZeroExit {
		ended.Detail = strings.TrimSuffix(fmt.Sprintf("%s exited with status %d: %s", request.Exec.Argv[0], *ended.ExitCode, stub.Message), ": ")
	} else if limit, limited := request.Timeout(); limited {
		ended.Detail = "timed out after " + limit.String()
	}
	return ended
}

// toldOnStderr reports whether a failure's message is the program's own, and not akm's.
func toldOnStderr(u *machine.Unit, reason ir.Reason) bool {
	return u.Spec().Request.Exec != nil && (reason == ir.ReasonNonZeroExit || reason == ir.ReasonTimeout)
}

// outputOf refuses an output that the unit could not really give.
func outputOf(stub ir.Stub, q Question, u *machine.Unit) (ir.JSON, error) {
	output, schema := orNull(stub.Output), u.Spec().Request.OutputSchema
	switch {
	case stub.Reason != "":
		return output, nil
	case q.Of == Judge:
		return verdictOf(stub, q, u.Step)
	case schema != nil:
		if err := schemas.Validate(schema, output); err != nil {
			return nil, &Misfit{fmt.Sprintf("the output of %s does not fit its schema: %v", q.Name, err),
				"Correct it. To test a reply that does not fit, write {reason: validation_error}."}
		}
		return output, nil
	}
	var text string
	if json.Unmarshal(output, &text) != nil {
		return nil, &Misfit{q.Name + " has no output schema, so its output is text", `Put the text in quotes, or give the step an "output" schema.`}
	}
	if q.Of == Program {
		text = strings.TrimRight(text, "\r\n")
	}
	if text == "" {
		return orNull(nil), nil
	}
	return ir.Encode(text)
}

func verdictOf(stub ir.Stub, q Question, st *machine.Step) (ir.JSON, error) {
	if stub.Items != nil && !st.Itemized() {
		return nil, &Misfit{q.Name + " judges no list of a map's results, so it names no items", `Remove "items".`}
	}
	return ir.Canonical(machine.Verdict{Complete: stub.Approved, Missing: []string{}, Feedback: stub.Comment, Items: stub.Items})
}

func orNull(value ir.JSON) ir.JSON {
	if value == nil {
		return ir.JSON("null")
	}
	return value
}

func (r *run) askPerson(st *machine.Step) error {
	stub, err := r.ask(Question{Name: personName(st), Of: Person})
	if err == nil && !stub.Unanswered {
		answer := &machine.ApprovalAnswered{Step: st.Path, Approved: stub.Approved, By: cmp.Or(stub.By, tester), Comment: stub.Comment}
		r.send(stub.TakesMs, machine.Event{ApprovalAnswered: answer})
	}
	return err
}

func (r *run) askSignal(st *machine.Step) error {
	q := Question{Name: nameOf(st, -1, ir.RoleStep), Of: Signal}
	stub, err := r.ask(q)
	if err != nil || stub.Unanswered {
		return err
	}
	if schema := st.Spec.Output; schema != nil {
		if err := schemas.Validate(schema, orNull(stub.Output)); err != nil {
			return &Misfit{fmt.Sprintf("the data of %s does not fit its schema: %v", q.Name, err), "Correct it: `akm workflow signal` would refuse it."}
		}
	}
	data, err := machine.NewValue(orNull(stub.Output), r.blobs)
	r.send(stub.TakesMs, machine.Event{SignalSent: &machine.SignalSent{Name: st.Signal(), Data: data, By: tester}})
	return err
}

// askGit puts only merges to the world. All other work on a checkout succeeds.
func (r *run) askGit(job *machine.FilesJob) (err error) {
	var stub ir.Stub
	if job.For == machine.Merge {
		if stub, err = r.ask(Question{Name: nameOf(job.Step, -1, ir.RoleMerge), Of: Git}); err != nil {
			return err
		}
	}
	settled := &machine.FilesSettled{Job: job.Number, Tips: make([]string, len(job.Sources)), Conflicts: map[int][]string{}}
	for i, source := range job.Sources {
		if stub.Conflict != "" && (stub.Items == nil || slices.Contains(stub.Items, source.Index)) {
			settled.Conflicts[i] = []string{stub.Conflict}
		}
	}
	if len(settled.Conflicts) < len(stub.Items) {
		return &Misfit{fmt.Sprintf("the merge of %s does not have all of the items %v", job.Step.Path, stub.Items), "Count the items from 0, and name each once."}
	}
	r.send(stub.TakesMs, machine.Event{FilesSettled: settled})
	return nil
}
