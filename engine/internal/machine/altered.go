package machine

import (
	"fmt"
	"strconv"
	"strings"

	"akm/ir"
)

// maxAlterations bounds the marks of a map's list. Past it the whole list is marked.
const maxAlterations = 64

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
