package workflow

import (
	"errors"
	"fmt"
	"strconv"

	"akm/assets/internal/yamldoc"
	"akm/ir"
	"akm/ir/expr"
)

// A role is what an expression is for, which decides when it is read and what it can see.
type role int

const (
	// asCondition is a step's `if`.
	asCondition role = iota
	// asData is read when its step starts.
	asData
	// asBinding is asData for a value under `with`, which a map reads for each item.
	asBinding
	// asOutcome is read inside a block, or the workflow, when its steps have ended.
	asOutcome
)

// An expression is checked once every step is known.
type expression struct {
	*expr.Expr
	Position
	// step is nil for one of the workflow's outputs.
	step *Step
	role role
}

// within returns the step in whose list the expression is read, or nil for the workflow's own.
func (e expression) within() *Step {
	if e.role == asOutcome {
		return e.step
	}
	return e.step.parent
}

// nearest returns the innermost step around the expression that matches, or nil.
func (e expression) nearest(matches func(*Step) bool) *Step {
	for s := range e.within().outward() {
		if matches(s) {
			return s
		}
	}
	return nil
}

// expression returns the frozen text of n, which is empty if n is absent or faulty.
func (r *reader) expression(n *yamldoc.Node, s *Step, role role) ir.Expression {
	return frozen(r.parse(n, s, role))
}

func frozen(e *expr.Expr) ir.Expression {
	if e == nil {
		return ""
	}
	return ir.Expression(e.String())
}

func (r *reader) parse(n *yamldoc.Node, s *Step, role role) *expr.Expr {
	text := n.Text()
	if text == "" {
		return nil
	}
	e, err := expr.Parse(text)
	if fault, ok := errors.AsType[*expr.SyntaxError](err); ok {
		n.Fault("invalid-expression", fmt.Sprintf("%s, at character %d of the expression", fault.Message, fault.Character), sentence(fault.Remedy))
		return nil
	}
	for _, function := range []string{"success", "failure", "cancelled", "always"} {
		if role != asCondition && e.Calls(function) {
			n.Fault("invalid-expression", function+`() works only in a step's "if"`, "Read steps.<id>.ok or run.error here.")
		}
	}
	r.expressions = append(r.expressions, expression{e, position(n), s, role})
	return e
}

// condition reads a step's `if`, which may be absent.
func (r *reader) condition(n *yamldoc.Node, s *Step) {
	if n.Is(yamldoc.Bool) {
		s.If = ir.Expression(strconv.FormatBool(n.Bool()))
	} else if e := r.parse(n, s, asCondition); e != nil {
		s.If, s.handler = frozen(e), e.Calls("failure") || e.Calls("cancelled") || e.Calls("always")
	}
}
