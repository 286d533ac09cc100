package expr

import (
	"encoding/json"
	"strings"
)

// Part is a piece of a template: plain text, or an expression with its "${{ }}".
type Part struct {
	Text         string
	IsExpression bool
}

// Split takes a template apart. An expression ends at the first "}}" outside its
// strings. If there is none it has the rest of the text, which Parse then refuses.
func Split(template string) (parts []Part) {
	for template != "" {
		end := strings.Index(template, "${{")
		if end < 0 {
			end = len(template)
		}
		part := Part{Text: template[:end]}
		if end == 0 {
			part = Part{template[:expressionLength(template)], true}
		}
		parts, template = append(parts, part), template[len(part.Text):]
	}
	return parts
}

func expressionLength(text string) int {
	quoted := false
	for i := range len(text) {
		if text[i] == '\'' {
			quoted = !quoted
		} else if !quoted && strings.HasPrefix(text[i:], "}}") {
			return i + len("}}")
		}
	}
	return len(text)
}

// Text returns a value as it is pasted into text.
func Text(data json.RawMessage) string { return jsonValue(data).text() }

// IsScalar reports whether a value is neither a list nor an object.
func IsScalar(data json.RawMessage) bool { return jsonValue(data).isScalar() }

// Equal is "==" in Lenient mode, for two scalars.
func Equal(a, b json.RawMessage) bool {
	order, ordered := jsonValue(a).comparand().compare(jsonValue(b).comparand(), Lenient)
	return ordered && order == 0
}

// Source is an access of a context whose value is part of a result.
type Source struct {
	// Path ends before the first filter or computed index.
	Path Path
	JSON json.RawMessage
}

// Sources returns the accesses whose values go into the result. One that is only
// tested, or only chooses among other values, is not among them.
func (e *Expr) Sources(s Scope, m Mode) ([]Source, error) {
	return (&evaluation{scope: s, mode: m}).sources(e.root, nil)
}

func (e *evaluation) sources(n *node, found []Source) (_ []Source, err error) {
	if path, _ := n.path(); path != nil {
		v, err := e.eval(n)
		return append(found, Source{path, v.raw}), err
	}
	carried, err := e.carried(n)
	for i := 0; err == nil && i < len(carried); i++ {
		found, err = e.sources(carried[i], found)
	}
	return found, err
}

// carried returns the operands whose values go into that of n.
func (e *evaluation) carried(n *node) ([]*node, error) {
	operands := n.operands
	switch {
	case n.op == opAccess:
		return operands[:1], nil
	case n.op == opAnd || n.op == opOr:
		for ; len(operands) > 1; operands = operands[1:] {
			if v, err := e.operand(operands[0]); err != nil || v.truthy() == (n.op == opOr) {
				return operands[:1], err
			}
		}
		return operands, nil
	case n.op != opCall, n.name == "contains", n.name == "startswith", n.name == "endswith":
		return nil, nil
	case n.name == "case":
		for ; len(operands) > 1; operands = operands[2:] {
			if v, err := e.operand(operands[0]); err != nil || v.truthy() {
				return operands[1:2], err
			}
		}
	}
	return operands, nil
}

// AsksStatus reports whether the expression calls success(), failure(), cancelled() or always().
func (e *Expr) AsksStatus() bool {
	return e.Calls("success") || e.Calls("failure") || e.Calls("cancelled") || e.Calls("always")
}
