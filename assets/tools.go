package assets

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"akm/ir"
)

var errUnbalanced = errors.New("has a bracket that is not matched")

// ParseTools reads a selection of tools: names between commas or spaces, a list
// of names, or a map. Its error completes a sentence that begins with the key.
func ParseTools(value ir.JSON) (ir.Tools, error) {
	var (
		text  string
		list  []string
		rules map[string]ir.JSON
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		names, err := splitTools(text)
		return ir.Tools{Allow: names}, err
	case json.Unmarshal(value, &list) == nil:
		if slices.ContainsFunc(list, func(name string) bool { return strings.TrimSpace(name) == "" }) {
			return ir.Tools{}, errors.New("has an empty name in its list")
		}
		return ir.Tools{Allow: append([]string(nil), list...)}, nil
	case json.Unmarshal(value, &rules) != nil:
		return ir.Tools{}, errors.New("must be names between commas or spaces, a list of names or a map")
	}
	var tools ir.Tools
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		switch string(rules[name]) {
		case "true":
			tools.Allow = append(tools.Allow, name)
		case "false":
			tools.Deny = append(tools.Deny, name)
		default:
			canonical, err := ir.Canonicalize(value)
			return ir.Tools{Rules: canonical}, err
		}
	}
	return tools, nil
}

// splitTools splits on the commas and spaces outside brackets, so that a
// pattern such as Bash(git diff *) stays one name.
func splitTools(text string) ([]string, error) {
	var names []string
	depth, start := 0, 0
	for i, c := range text + "," {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			if depth--; depth < 0 {
				return nil, errUnbalanced
			}
		case depth == 0 && (c == ',' || unicode.IsSpace(c)):
			name := text[start:i]
			if start = i + utf8.RuneLen(c); strings.HasPrefix(name, "(") && len(names) > 0 {
				// Without its pattern, `Bash (git diff *)` would be the whole shell.
				names[len(names)-1] += name
			} else if name != "" {
				names = append(names, name)
			}
		}
	}
	if depth > 0 {
		return nil, errUnbalanced
	}
	return names, nil
}
