package view

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Advice is one thing that a person can do to move a run on.
type Advice struct {
	// Action is "answer", "worker", "resume" or "fork".
	Action string `json:"action"`
	// StepID is set if the advice is about one step.
	StepID string `json:"stepId,omitempty"`
	// Text leads up to the Commands, of which any one will do.
	Text     string   `json:"text"`
	Commands []string `json:"commands"`
}

// frozenFaults are the failures that follow from the plan, the params and results
// that are kept. A resume would meet them again.
var frozenFaults = []ir.Reason{
	machine.ReasonReference, machine.ReasonTaskInput, machine.ReasonNoRoute, machine.ReasonAltered, ir.ReasonContextTooLarge,
}

func (r *Report) advice(run Run) (all []Advice) {
	if r.Foreign || run.Status == Completed {
		return nil
	}
	for _, st := range r.State.Steps {
		id := st.Path
		if queue := r.Unserved[id]; queue != "" && run.Activity != Interrupted {
			all = append(all, Advice{"worker", id, "Step " + id + " needs a worker. Start one where it should run:", []string{"akm worker --queue " + queue}})
		} else if st.Asking() && run.Status != Failed {
			all = append(all, Advice{"answer", id, "Answer with one of:", []string{
				fmt.Sprint("akm workflow approve ", run.ID, " ", id), fmt.Sprint("akm workflow reject ", run.ID, " ", id),
			}})
		}
	}
	if run.Status == Active && run.Activity != Interrupted {
		return all
	}
	return append(all, r.wayOn(run))
}

// wayOn is the advice for a run that has stopped short of its end.
func (r *Report) wayOn(run Run) Advice {
	s := r.State
	failedBy := func(reasons ...ir.Reason) int {
		return slices.IndexFunc(s.Steps, func(st *machine.Step) bool {
			return st.Status == machine.Failed && slices.Contains(reasons, st.Result.Reason)
		})
	}
	if at := failedBy(frozenFaults...); at >= 0 || run.StoppedBy == ByOutputs {
		advice := Advice{
			Action: "fork", Commands: []string{"akm workflow fork " + run.ID + " --refreeze"},
			Text: "A resume would end the same way. Put the source right, or add a param or --from <step>, and keep what has finished with:",
		}
		if at >= 0 {
			advice.StepID = s.Steps[at].Path
		}
		return advice
	}
	if at := failedBy(ir.ReasonPermissionDenied); at >= 0 {
		return Advice{
			Action: "fork", StepID: s.Steps[at].Spec.ID, Commands: []string{"akm workflow fork " + run.ID + " --refreeze"},
			Text: "A resume would have the same tools. Add the line, and keep what has finished with:",
		}
	}
	text, command := []string{"Finished steps are kept."}, "akm workflow resume "+run.ID
	if s.Interrupted() {
		text = append(text, "The interrupted step runs again, so check first what it has done.")
	}
	if used := s.Exhausted(); used != (ir.Budget{}) {
		text = append(text, "The budget is spent, so it needs a higher cap.")
		command += " " + machine.BudgetFlags(ir.Budget{MaxUnits: 2 * used.MaxUnits, MaxTokens: 2 * used.MaxTokens, MaxCostUSD: 2 * used.MaxCostUSD})
	}
	if dir := s.Plan.WorkDir(); dir != "" && s.Origin.Queue == "" {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			text, command = append(text, dir+" is gone, so say where it is now."), command+" --cwd <directory>"
		}
	}
	return Advice{Action: "resume", Text: strings.Join(text, " ") + " Go on with:", Commands: []string{command}}
}
