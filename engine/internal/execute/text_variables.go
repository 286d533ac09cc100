package execute

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"akm/ir"
)

// The variables that hold a value as text, for a shell, which cannot read JSON.
const (
	paramPrefix      = "AKM_PARAM_"
	itemTextVariable = "AKM_ITEM_TEXT"
)

// addTexts sets those that the command or script names, as far as there is room.
func (a *attempt) addTexts(env variables, room int) error {
	exec, values := a.Request.Exec, map[string]ir.JSON{}
	if exec.Mentions(paramPrefix) {
		var params map[string]ir.JSON
		if err := json.Unmarshal(objectOrEmpty(a.Params), &params); err != nil {
			return err
		}
		for name, value := range params {
			values[paramPrefix+name] = value
		}
	}
	if a.Item != nil {
		values[itemTextVariable] = a.Item
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !exec.Mentions(name) {
			continue
		}
		var text string
		if json.Unmarshal(values[name], &text) != nil {
			text = string(values[name])
		}
		if len(text) > min(room, maxVariable) || strings.ContainsRune(text, 0) {
			return fail(ir.ReasonContextTooLarge, "%s cannot hold its value, which has a zero byte or is past the limit of %d KiB (%d KiB in all): read the file at $%s or $%s",
				name, maxVariable>>10, maxAllVariables>>10, contextFileVariable, itemFileVariable)
		}
		env[name], room = text, room-len(text)
	}
	return nil
}
