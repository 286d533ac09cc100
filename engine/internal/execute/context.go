package execute

import (
	"strconv"

	"akm/ir"
)

// Limits on the variables that hold JSON.
const (
	maxVariable     = 96 << 10
	maxAllVariables = 128 << 10
)

// The variables that name files.
const (
	contextFileVariable = "AKM_CONTEXT_FILE"
	itemFileVariable    = "AKM_ITEM_FILE"
)

// addContext adds an exec unit's item, params and inputs, as files and, while they
// fit, as variables. It fails if the program would miss one that does not fit.
func (a *attempt) addContext(env variables) (err error) {
	exec, room := a.Request.Exec, maxAllVariables
	reads := func(file string) bool { return exec.Context == ir.ContextInFile || exec.Mentions(file) }
	// The item goes last, so that whether the others are set is the same for every item.
	for _, v := range []struct {
		name, file string
		value      ir.JSON
		// optional is for what every step gets, whether or not it has a use for it.
		optional bool
	}{
		{"AKM_TASK_INPUTS", contextFileVariable, a.TaskInputs, false},
		{"AKM_PARAMS", contextFileVariable, objectOrEmpty(a.Params), true},
		{"AKM_INPUTS", contextFileVariable, a.Inputs, false},
		{"AKM_ITEM", itemFileVariable, a.Item, false},
	} {
		switch {
		case v.value == nil:
		case len(v.value) <= min(room, maxVariable):
			env[v.name], room = string(v.value), room-len(v.value)
		case !reads(v.file) && (!v.optional || exec.Mentions(v.name)):
			return fail(ir.ReasonContextTooLarge, "%s would be %d bytes, and the limit is %d KiB (%d KiB in all): "+
				`read the file at $%s. If the command does not name that variable, set "context: file" under "exec"`,
				v.name, len(v.value), maxVariable>>10, maxAllVariables>>10, v.file)
		}
	}
	if err := a.addTexts(env, room); err != nil {
		return err
	}
	if a.Item != nil {
		env["AKM_ITEM_INDEX"] = strconv.Itoa(a.ItemIndex)
		if reads(itemFileVariable) {
			if env[itemFileVariable], err = a.writePrivate("akm-item.json", a.Item); err != nil {
				return err
			}
		}
	}
	a.context = a.executor.scratch.acquire(&a.Job)
	env[contextFileVariable] = a.context.path
	return a.context.write(&a.Job)
}
