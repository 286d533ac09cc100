package yamlfield

import (
	"bytes"
	"fmt"
	"slices"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/internal/cron"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/schemas"
)

// Setting reads a member of the file at path, and keeps an omitted, a null and
// a given value apart.
func Setting[T any](path string, n *yamldoc.Node, read func(*yamldoc.Node) T) assets.Setting[T] {
	if n == nil {
		return assets.Setting[T]{}
	}
	s := assets.Setting[T]{Value: opt.Null[T](), File: path, Line: n.Key.Line}
	if !n.Is(yamldoc.Null) {
		s.Value = opt.Of(read(n))
	}
	return s
}

// Tools reads a selection of tools.
func Tools(n *yamldoc.Node) ir.Tools {
	encoded := n.JSON()
	if encoded == nil {
		return ir.Tools{}
	}
	selection, err := assets.ParseTools(encoded)
	if err != nil {
		n.Fault("invalid-value", `"tools" `+err.Error(), "Write it as in tools: [Read, Grep].")
	}
	return selection
}

// Schema returns nil unless n is a schema that keeps to the subset.
func Schema(n *yamldoc.Node) ir.JSON {
	encoded := n.JSON()
	if encoded == nil {
		return nil
	}
	faults := schemas.CheckSubset(encoded)
	for _, f := range faults {
		at := n.Descend(f.Path)
		if at.Key != nil {
			at = at.Key
		}
		at.Fault("invalid-schema", f.Message, f.Remedy)
	}
	if len(faults) > 0 {
		return nil
	}
	return encoded
}

// Exclude records a fault for each of the keys that n has. The context
// completes "does not apply to".
func Exclude(n *yamldoc.Node, code, context string, keys ...string) {
	for _, key := range keys {
		if member := n.Get(key); member != nil {
			member.Key.Fault(code, fmt.Sprintf("%q does not apply to %s", key, context), "Remove it.")
		}
	}
}

// BuiltinCommand checks the keys of akm/command's `with`, and reports whether
// it is a mapping.
func BuiltinCommand(uses, with *yamldoc.Node) bool {
	const code, remedy = "builtin-command-inputs", "Write with: {ref: commands/<name>} or with: {content: <prompt>}, and optionally arguments."
	if with == nil {
		uses.Fault(code, `akm/command needs "with"`, remedy)
	}
	if !with.Expect(yamldoc.Map) {
		return false
	}
	known := []string{"ref", "content", "arguments"}
	for _, member := range with.Children {
		if key := member.Key.Value; !slices.Contains(known, key) {
			member.Key.Fault(code, fmt.Sprintf("akm/command has no input %.64q", key), yamldoc.Choices(key, known))
		}
	}
	if (with.Get("ref") == nil) == (with.Get("content") == nil) {
		with.Fault(code, `akm/command takes exactly one of "ref" and "content"`, remedy)
	}
	return true
}

// TriggerRemedy names the triggers that are supported.
const TriggerRemedy = `Use "schedule" or "workflow_dispatch".`

// Trigger returns an event's name under `on`, or "" if it is not supported.
func Trigger(name *yamldoc.Node) string {
	supported := []string{"schedule", "workflow_dispatch"}
	event := name.Text()
	if event == "" || slices.Contains(supported, event) {
		return event
	}
	remedy := TriggerRemedy
	if meant := diag.Suggest(event, supported); meant != "" {
		remedy = fmt.Sprintf("Did you mean %q?", meant)
	}
	name.Fault("unsupported-service-event", fmt.Sprintf("trigger %.64q cannot run on a local machine", event), remedy)
	return ""
}

// Cron returns a cron expression as it was written.
func Cron(n *yamldoc.Node) string {
	text := n.Text()
	if text == "" {
		return ""
	}
	if _, err := cron.Parse(text); err != nil {
		n.Fault("invalid-cron", fmt.Sprintf("%.200v", err), `Give five fields (minute, hour, day, month, weekday), as in "0 7 * * 1".`)
	}
	return text
}

// TypeOf returns the schema type to declare for an input whose default is a value in compact JSON.
func TypeOf(value []byte) string {
	switch value[0] {
	case '"':
		return "string"
	case '[':
		return "array"
	case '{':
		return "object"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if bytes.ContainsAny(value, ".eE") {
		return "number"
	}
	return "integer"
}
