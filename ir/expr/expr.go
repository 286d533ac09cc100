package expr

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Expr is a parsed expression. It never changes, so goroutines can share it.
type Expr struct {
	text string
	root *node
}

// operation is what a node does. That of an operator is its spelling.
type operation string

const (
	opLiteral operation = "literal"
	opContext operation = "context"
	// opAccess selects from its first operand with each of the others in turn.
	opAccess operation = "access"
	// opStar is the selector that takes every member.
	opStar operation = "*"
	opCall operation = "call"

	opNot          operation = "!"
	opAnd          operation = "&&"
	opOr           operation = "||"
	opEqual        operation = "=="
	opNotEqual     operation = "!="
	opLess         operation = "<"
	opLessEqual    operation = "<="
	opGreater      operation = ">"
	opGreaterEqual operation = ">="
)

type node struct {
	op operation
	// name is that of a context or a function, in lower case.
	name     string
	literal  value
	operands []*node
	// source is the node's own text, for messages.
	source string
	depth  int
}

// String returns the expression's text, without "${{ }}".
func (e *Expr) String() string { return e.text }

// Calls reports whether the expression has a call of the function, whose name
// is given in lower case.
func (e *Expr) Calls(name string) bool { return e.root.calls(name) }

func (n *node) calls(name string) bool {
	return n.op == opCall && n.name == name ||
		slices.ContainsFunc(n.operands, func(operand *node) bool { return operand.calls(name) })
}

// Paths returns every access of a context, in the order of the text. Each ends
// before its first filter or computed index.
func (e *Expr) Paths() []Path { return e.root.appendPaths(nil) }

func (n *node) appendPaths(paths []Path) []Path {
	operands := n.operands
	if path, _ := n.path(); path != nil {
		paths = append(paths, path)
		operands = operands[min(len(path), len(operands)):]
	}
	for _, operand := range operands {
		paths = operand.appendPaths(paths)
	}
	return paths
}

// Comparisons yields each path that "==" or "!=" compares with a literal string, and that string.
func (e *Expr) Comparisons() iter.Seq2[Path, string] {
	return func(yield func(Path, string) bool) { e.root.comparisons(yield) }
}

func (n *node) comparisons(yield func(Path, string) bool) bool {
	for i, operand := range n.operands {
		if path, whole := operand.path(); whole && (n.op == opEqual || n.op == opNotEqual) {
			if other := n.operands[1-i]; other.op == opLiteral && other.literal.kind == kindString && !yield(path, other.literal.text()) {
				return false
			}
		}
		if !operand.comparisons(yield) {
			return false
		}
	}
	return true
}

// IsPath returns the expression as a path, if it is one access of a context
// with no filter and no computed index.
func (e *Expr) IsPath() (Path, bool) {
	if path, whole := e.root.path(); whole {
		return path, true
	}
	return nil, false
}

// path returns the static start of an access of a context, and nil for any other node.
func (n *node) path() (path Path, whole bool) {
	if n.op == opContext {
		return Path{{Key: n.name}}, true
	}
	if n.op != opAccess || n.operands[0].op != opContext {
		return nil, false
	}
	path = Path{{Key: n.operands[0].name}}
	for _, selector := range n.operands[1:] {
		if selector.op != opLiteral {
			return path, false
		}
		segment, ok := selector.literal.segment()
		if !ok {
			return path, false
		}
		path = append(path, segment)
	}
	return path, true
}

// Path leads to a value. That of an expression starts with the name of a
// context, in lower case.
type Path []Segment

// Segment is the key of an object's field, or an index into a list.
type Segment struct {
	Key     string
	Index   int
	IsIndex bool
}

// String spells the path as an expression: "steps.a.output['two words'][0]".
func (p Path) String() string {
	var b strings.Builder
	for _, s := range p {
		switch {
		case s.IsIndex:
			b.WriteString("[" + strconv.Itoa(s.Index) + "]")
		case s.Key == "" || nameLength(s.Key) < len(s.Key):
			b.WriteString("['" + strings.ReplaceAll(s.Key, "'", "''") + "']")
		case b.Len() > 0:
			b.WriteString("." + s.Key)
		default:
			b.WriteString(s.Key)
		}
	}
	return b.String()
}
