package engine

import (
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
