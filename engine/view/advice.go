package view

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Advice is one thing that a person can do to move a run on.
type Advice struct {
	// Action is "answer", "signal", "worker", "resume" or "fork".
	Action string `json:"action"`
	// StepID is set if the advice is about one step.
	StepID string `json:"stepId,omitempty"`
	// Text leads up to the Commands, of which any one will do.
	Text     string   `json:"text"`
	Commands []string `json:"commands"`
	// Budget has the higher caps that a resume needs, and Moved says that it needs a directory.
	Budget ir.Budget `json:"-"`
	Moved  bool      `json:"-"`
}

func advise(action, step, text string, commands ...string) Advice {
	return Advice{Action: action, StepID: step, Text: text, Commands: commands}
}

// maxAdvice bounds the steps that get advice of their own.
const maxAdvice = 20

func (r *Report) advice(run Run) (all []Advice) {
	if r.Foreign || run.Status == Completed {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(r.Unserved)) {
		if run.Activity != Interrupted && len(all) < maxAdvice {
			all = append(all, advise("worker", id, "Step "+id+" needs a worker. Start one where it should run:", "akm worker --queue "+r.Unserved[id]))
		}
	}
	for _, st := range r.State.Waiting() {
		switch rest := run.ID + " " + ShellWord(st.Path); {
		case run.Status == Failed || len(all) >= maxAdvice:
		case st.Asking():
			all = append(all, advise("answer", st.Path, "Answer with one of:", "akm workflow approve "+rest, "akm workflow reject "+rest))
		case st.Signal() != "":
			command := "akm workflow signal " + run.ID + " " + ShellWord(st.Signal())
			if st.Spec.Output != nil {
				command += " --data <json>"
			}
			all = append(all, advise("signal", st.Path, "Step "+st.Path+" waits for a signal. Send it with:", command))
		}
	}
	if run.Status == Active && run.Activity != Interrupted && !r.State.Reopenable() {
		return all
	}
	return append(all, r.wayOn(run))
}

// ShellWord quotes a path that a shell would take for a pattern. No path has a quote in it.
func ShellWord(path string) string {
	if strings.ContainsAny(path, "[]#~") {
		return "'" + path + "'"
	}
	return path
}

// wayOn is the advice for a run that has stopped short of its end.
func (r *Report) wayOn(run Run) Advice {
	s := r.State
	fork := Advice{
		Action: "fork", Commands: []string{"akm workflow fork " + run.ID + " --refreeze"},
		Text: "A resume would end the same way. Put the source right, or add a param or --from <step>, and keep what has finished with:",
	}
	for st := range s.Unsettled() {
		if st.Status == machine.Failed && st.Called == "" && slices.Contains(machine.PlanFaults, st.Result.Reason) {
			fork.StepID = st.Path
		}
	}
	if fork.StepID != "" || run.StoppedBy == ByOutputs {
		return fork
	}
	resume := Advice{Action: "resume"}
	text, command := []string{"Finished steps are kept."}, "akm workflow resume "+run.ID
	if s.Interrupted() {
		text = append(text, "The interrupted step runs again, so check first what it has done.")
	}
	if used := s.Exhausted(); used != (ir.Budget{}) {
		text = append(text, "The budget is spent, so it needs a higher cap.")
		resume.Budget = ir.Budget{MaxUnits: 2 * used.MaxUnits, MaxTokens: 2 * used.MaxTokens, MaxCostUSD: 2 * used.MaxCostUSD}
		command += " " + machine.BudgetFlags(resume.Budget)
	}
	if dir := s.Plan.WorkDir(); dir != "" && s.Origin.Queue == "" {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			text, command = append(text, dir+" is gone, so say where it is now."), command+" --cwd <directory>"
			resume.Moved = true
		}
	}
	resume.Text, resume.Commands = strings.Join(text, " ")+" Go on with:", []string{command}
	return resume
}
