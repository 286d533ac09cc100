package engine

import (
	"fmt"
	"path/filepath"
	"strings"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Amendment is what a resume may change of a frozen run.
type Amendment struct {
	// Budget replaces the caps for which it is not zero.
	Budget ir.Budget
	// Dir, if set, is the absolute path that the run's directory has now.
	Dir string
}

func (a Amendment) event(s *machine.State) *machine.RunAmended {
	e := &machine.RunAmended{Budget: a.Budget}
	if a.Dir == "" {
		return e
	}
	e.MovedFrom, e.MovedTo = s.Plan.WorkDir(), a.Dir
	// A run that works below its project's root moves with the project, whose env
	// files and sources it names too.
	for filepath.Base(e.MovedFrom) == filepath.Base(e.MovedTo) && strings.HasPrefix(e.MovedFrom, s.Scope+"/") {
		e.MovedFrom, e.MovedTo = filepath.Dir(e.MovedFrom), filepath.Dir(e.MovedTo)
	}
	return e
}

func describeAmendment(e *machine.RunAmended) string {
	var parts []string
	if flags := budgetFlags(e.Budget); flags != "" {
		parts = append(parts, "given "+flags)
	}
	if e.MovedTo != "" {
		parts = append(parts, fmt.Sprintf("moved from %s to %s", e.MovedFrom, e.MovedTo))
	}
	return strings.Join(parts, ", and ")
}

// budgetFlags spells caps as `workflow resume` takes them.
func budgetFlags(b ir.Budget) string {
	var flags []string
	if b.MaxUnits > 0 {
		flags = append(flags, fmt.Sprint("--max-units ", b.MaxUnits))
	}
	if b.MaxTokens > 0 {
		flags = append(flags, fmt.Sprint("--max-tokens ", b.MaxTokens))
	}
	if b.MaxCostUSD > 0 {
		flags = append(flags, fmt.Sprintf("--max-cost %.6g", b.MaxCostUSD))
	}
	return strings.Join(flags, " ")
}
