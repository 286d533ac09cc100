package expr

import (
	"bytes"
	"fmt"
)

// Scope gives an expression its contexts, and the state of its run.
type Scope interface {
	// Lookup resolves the longest prefix that it can of a chain of keys, such as
	// ["steps", "plan", "output", "files", "0"], and says how many keys it used,
	// which is at least 1. An unknown context or member is an error.
	//
	// The context's name is in lower case, the other keys are as written or
	// computed, and an index is in decimal. The keys that Lookup leaves are then
	// selected from v, without regard to case if none matches exactly, and the
	// result inherits v.Altered.
	Lookup(keys []string) (v Value, used int, err error)
	// Status answers "success", "failure", "cancelled" or "always".
	Status(function string) bool
}

// Mode says how an evaluation treats what is missing or inexact.
type Mode int

const (
	// Strict makes a missing member an error, unless a schema declares it. It
	// compares numbers by all their digits, and lists and objects by their contents.
	Strict Mode = iota
	// Lenient is GitHub's behaviour: a missing member is null, and numbers compare
	// as doubles.
	Lenient
)

// MaxBuilt is how many bytes the functions and filters of one evaluation may make.
const MaxBuilt = 64 << 20

// AlteredError is the error of computing with a value that akm had to change.
type AlteredError struct{ Path, Why string }

func (e *AlteredError) Error() string {
	return fmt.Sprintf("cannot compute with %s, which is not as its step gave it: %s", e.Path, e.Why)
}

// Eval computes the expression. A value that is only selected or handed on keeps
// its bytes, which it may share with the scope, and its schema and mark.
func (e *Expr) Eval(s Scope, m Mode) (Value, error) {
	v, err := (&evaluation{scope: s, mode: m}).eval(e.root)
	if err != nil {
		return Value{}, err
	}
	if v.kind == kindNumber && (v.raw[0] == 'N' || bytes.HasSuffix(v.raw, []byte("Infinity"))) {
		return Value{}, fmt.Errorf("the result is %s, which JSON cannot hold", v.raw)
	}
	return Value{JSON: v.raw, Schema: v.schema.json(), Altered: v.altered}, nil
}

type evaluation struct {
	scope Scope
	mode  Mode
	// built counts bytes against MaxBuilt.
	built int
}

// eval may return an altered value, and so is for values that are handed on.
func (e *evaluation) eval(n *node) (v value, err error) {
	switch n.op {
	case opLiteral:
		v = n.literal
		v.raw = bytes.Clone(v.raw) // The caller may change what it is given.
		return v, nil
	case opContext:
		return e.access(n, nil)
	case opAccess:
		v, err = e.access(n.operands[0], n.operands[1:])
	case opAnd, opOr:
		v, err = e.logical(n)
	case opNot:
		v, err = e.operand(n.operands[0])
		v = boolValue(err == nil && !v.truthy())
	case opCall:
		v, err = e.call(n)
	default:
		v, err = e.comparison(n)
	}
	if v.origin == "" && v.path == nil {
		v.origin = n.source
	}
	return v, err
}

// operand evaluates a value that is to be computed with.
func (e *evaluation) operand(n *node) (value, error) {
	v, err := e.eval(n)
	if err != nil {
		return value{}, err
	}
	return v, v.intact()
}

func (v value) intact() error {
	if v.altered != "" {
		return &AlteredError{Path: v.name(), Why: v.altered}
	}
	return nil
}

// logical gives the first operand that decides the result, or else the last.
func (e *evaluation) logical(n *node) (value, error) {
	last := len(n.operands) - 1
	for _, operand := range n.operands[:last] {
		if v, err := e.operand(operand); err != nil || v.truthy() == (n.op == opOr) {
			return v, err
		}
	}
	return e.eval(n.operands[last])
}

func (e *evaluation) comparison(n *node) (value, error) {
	sides, err := e.operands(n)
	if err != nil {
		return value{}, err
	}
	left, right := sides[0].comparand(), sides[1].comparand()
	order, ordered := left.compare(right, e.mode)
	var holds bool
	switch n.op {
	case opLess, opLessEqual:
		holds = ordered && order < 0
	case opGreater, opGreaterEqual:
		holds = ordered && order > 0
	case opNotEqual:
		holds = !left.equals(right, e.mode)
	}
	if n.op == opEqual || n.op == opLessEqual || n.op == opGreaterEqual {
		holds = holds || left.equals(right, e.mode)
	}
	return boolValue(holds), nil
}

func (e *evaluation) operands(n *node) ([]value, error) {
	values := make([]value, len(n.operands))
	for i, operand := range n.operands {
		var err error
		if values[i], err = e.operand(operand); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// builder makes text within what is left of an evaluation's MaxBuilt.
type builder struct {
	e    *evaluation
	text []byte
}

func (b *builder) write(text string) {
	if b.e.built += len(text); b.e.built <= MaxBuilt {
		b.text = append(b.text, text...)
	} else {
		b.e.built = MaxBuilt + 1
	}
}

// err is not nil once a write has been dropped.
func (b *builder) err() error {
	if b.e.built > MaxBuilt {
		return fmt.Errorf("the expression makes more than the limit of %d MiB: select a smaller part, or compute it in a step", MaxBuilt>>20)
	}
	return nil
}
