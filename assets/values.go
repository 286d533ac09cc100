package assets

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/assets/internal/frontmatter"
	"akm/internal/lazy"
	"akm/ir"
)

// The decoders of frontmatter values. Each error completes a sentence that
// begins with the key.

func hasTag(f frontmatter.Field, tags ...string) bool {
	return f.Value != nil && f.Value.Kind == yaml.ScalarNode && slices.Contains(tags, f.Value.ShortTag())
}

func isNull(f frontmatter.Field) bool { return hasTag(f, "!!null") }

func isMap(f frontmatter.Field) bool { return f.Value != nil && f.Value.Kind == yaml.MappingNode }

// argumentNames reads names between spaces, or a list of them. A map there only
// describes an argument, and Claude Code passes over it.
func argumentNames(f frontmatter.Field) (names []string, _ error) {
	if f.Value == nil {
		return strings.Fields(strings.NewReplacer("[", " ", "]", " ", ",", " ").Replace(f.Raw)), nil
	}
	if f.Value.Kind == yaml.SequenceNode {
		for _, item := range f.Value.Content {
			names = append(names, strings.Fields(item.Value)...)
		}
		return names, nil
	}
	return strings.Fields(f.Value.Value), nil
}

// rawText is a value that is text whatever YAML would make of it.
func rawText(f frontmatter.Field) string {
	if hasTag(f, "!!str") && (f.Value.Style != 0 || f.Raw == "") {
		return f.Value.Value
	}
	return f.Raw
}

func textValue(f frontmatter.Field) (string, error) {
	switch {
	case f.Value == nil && !strings.Contains(f.Raw, "\n"):
		return f.Raw, nil
	case f.Value != nil && f.Value.Kind == yaml.ScalarNode && !hasTag(f, "!!int", "!!float", "!!bool"):
		return f.Value.Value, nil
	}
	return "", errors.New("must be a string")
}

func nameValue(f frontmatter.Field) (string, error) {
	text, err := textValue(f)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = errors.New("must not be empty")
	}
	return text, err
}

func boolValue(f frontmatter.Field) (value bool, err error) {
	if !hasTag(f, "!!bool") || f.Value.Decode(&value) != nil {
		return false, errors.New("must be true or false")
	}
	return value, nil
}

func numberValue(f frontmatter.Field) (value float64, err error) {
	if !hasTag(f, "!!int", "!!float") || f.Value.Decode(&value) != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return 0, errors.New("must be a number")
	}
	return value, nil
}

func timeoutValue(f frontmatter.Field) (int64, error) {
	if f.Value == nil {
		return ParseTimeout(f.Raw)
	}
	return ParseTimeout(f.Value.Value)
}

func encoded[T any](decode func(frontmatter.Field) (T, error)) func(frontmatter.Field) (ir.JSON, error) {
	return func(f frontmatter.Field) (ir.JSON, error) {
		value, err := decode(f)
		if err != nil {
			return nil, err
		}
		return ir.Canonical(value)
	}
}

func jsonValue(node *yaml.Node) (ir.JSON, error) {
	aliased := false
	frontmatter.Walk(node, func(n *yaml.Node) {
		aliased = aliased || n.Kind == yaml.AliasNode
		if n.Kind == yaml.ScalarNode && n.ShortTag() == "!!timestamp" {
			n.Tag = "!!str"
		}
	})
	var tree any
	if !aliased && node.Decode(&tree) == nil {
		if data, err := ir.Canonical(tree); err == nil {
			return data, nil
		}
	}
	return nil, errors.New("must hold only JSON values, under distinct string keys")
}

func schemaValue(f frontmatter.Field) (ir.JSON, error) {
	if !isMap(f) {
		return nil, errors.New("must be a valid YAML map")
	}
	return jsonValue(f.Value)
}

func mapValue(f frontmatter.Field) (values map[string]ir.JSON, err error) {
	data, err := schemaValue(f)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &values)
	return values, err
}

func toolsValue(f frontmatter.Field) (ir.Tools, error) {
	if f.Value == nil {
		return rawTools(f.Raw)
	}
	data, err := jsonValue(f.Value)
	if err != nil {
		return ir.Tools{}, err
	}
	tools, err := ParseTools(data)
	if err != nil && f.Value.Kind == yaml.SequenceNode && f.Raw != "" {
		// YAML takes the item `Bash(npm run: *)` for a map.
		if raw, rawErr := rawTools(f.Raw); rawErr == nil && strings.Contains(f.Raw, "(") {
			return raw, nil
		}
	}
	// YAML cuts [Bash(a, b)] at the comma.
	if err == nil && f.Value.Kind == yaml.SequenceNode && f.Value.Style&yaml.FlowStyle != 0 &&
		slices.ContainsFunc(f.Value.Content, func(n *yaml.Node) bool { return n.Style == 0 && strings.Contains(n.Value, "(") }) {
		tools.Allow, err = splitTools(strings.Join(tools.Allow, ", "))
	}
	return tools, err
}

// toolName is a name or a glob, with perhaps a pattern in brackets.
var toolName = lazy.Regexp(`^[\w*./@-]+(\(.*\))?$`)

// rawTools reads a list that is not YAML. Whatever does not look like a tool
// is refused, since a guess could widen the selection.
func rawTools(raw string) (ir.Tools, error) {
	if inner, ok := strings.CutPrefix(raw, "["); ok && strings.HasSuffix(raw, "]") {
		raw = strings.TrimSuffix(inner, "]")
	} else if strings.HasPrefix(raw, "- ") {
		raw = listMarker().ReplaceAllString(raw, ",")
	}
	names, err := splitTools(raw)
	for i, name := range names {
		if names[i] = strings.Trim(name, `"'`); !toolName().MatchString(names[i]) || runOn().MatchString(raw) {
			return ir.Tools{}, errors.New("is neither valid YAML nor a list of tool names")
		}
	}
	return ir.Tools{Allow: names}, err
}

var (
	listMarker = lazy.Regexp(`(?m)^[ \t]*- `)
	// runOn matches an unindented line that no comma leads to, which is prose.
	runOn = lazy.Regexp(`[^,\s][ \t]*\n+[^,\s]`)
)
