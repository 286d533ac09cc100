package machine

import (
	"fmt"
	"strconv"
	"strings"

	"akm/ir"
)

// maxAlterations bounds the marks of a map's list. Past it the whole list is marked.
const maxAlterations = 64

// whole is resolve for a reader that computes with the value, and so cannot
// take one that akm has changed.
func (d *decider) whole(ref ir.Reference) (ir.JSON, error) {
	value, altered, err := d.resolve(ref)
	if err == nil && len(altered) > 0 {
		return nil, alteredError(string(ref), altered[0])
	}
	return value, err
}

// input resolves what a step is given. A model or a person can see what was
// changed in it, and a program cannot.
func (d *decider) input(st *Step, ref ir.Reference) (ir.JSON, []ir.Alteration, error) {
	if !st.Spec.IsProgram() {
		return d.resolve(ref)
	}
	value, err := d.whole(ref)
	return value, nil, err
}

func alteredError(what string, a ir.Alteration) error {
	at := ""
	if len(a.Path) > 0 {
		at = fmt.Sprintf(" (at %.200s)", strings.Join(a.Path, "."))
	}
	return &stepError{ReasonAltered, fmt.Errorf("%s is not as its step gave it: the result%s %s", what, at, a.Detail)}
}

// itemAlterations returns the marks of the list of the units' results.
func itemAlterations(units []*Unit) (all []ir.Alteration) {
	for i, u := range units {
		if all = append(all, ir.Under(strconv.Itoa(i), u.Output().Altered)...); len(all) > maxAlterations {
			return []ir.Alteration{{Change: all[0].Change, Detail: all[0].Detail}}
		}
	}
	return all
}
