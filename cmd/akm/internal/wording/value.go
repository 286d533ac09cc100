package wording

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"akm/ir"
)

// Field is one member of an object, with its value as Text has it.
type Field struct{ Name, Text string }

// Fields returns the members of an object, such as a run's params, sorted by name.
func Fields(object ir.JSON) (fields []Field) {
	var members map[string]ir.JSON
	_ = json.Unmarshal(object, &members) // Any other value has none.
	for _, name := range slices.Sorted(maps.Keys(members)) {
		fields = append(fields, Field{name, scalar(members[name])})
	}
	return fields
}

// Assignments joins name=value for each variable, sorted by name.
func Assignments(values map[string]string, separator string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return strings.Join(pairs, separator)
}

func scalar(value ir.JSON) string {
	if text := Text(value); text != "" {
		return text
	}
	return string(value)
}

// Readable is for a value that a person must read and judge: an indented outline
// in which each string is its own text, with no quotes or escapes.
func Readable(value ir.JSON) string {
	if len(value) > maxIndentedBytes || !shallow(value) {
		return Text(value)
	}
	text, _ := outline(value)
	return text
}

// outline also reports whether the text needs lines of its own under a name.
func outline(value ir.JSON) (text string, block bool) {
	var members map[string]ir.JSON
	var items []ir.JSON
	var lines []string
	switch {
	case json.Unmarshal(value, &members) == nil && len(members) > 0:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if text, block := outline(members[name]); block {
				lines = append(lines, name+":\n  "+hanging(text))
			} else {
				lines = append(lines, name+": "+text)
			}
		}
	case json.Unmarshal(value, &items) == nil && len(items) > 0:
		for _, item := range items {
			text, _ := outline(item)
			lines = append(lines, "- "+hanging(text))
		}
	default:
		text = strings.TrimRight(scalar(value), "\n")
		return text, strings.Contains(text, "\n")
	}
	return strings.Join(lines, "\n"), true
}

func hanging(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }
