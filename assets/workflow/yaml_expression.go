package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/ir"
	"akm/ir/expr"
)

// The contexts that each part of a file can read, which are those of GitHub's that akm has.
var (
	inWorkflow    = strings.Fields("github inputs")
	inCallOutputs = strings.Fields("github inputs jobs")
	beforeLegs    = strings.Fields("github inputs needs")
	inJob         = strings.Fields("github inputs needs matrix")
	inDefaults    = strings.Fields("github inputs needs matrix env")
	inStep        = strings.Fields("github inputs needs matrix env steps job runner")
)

// A site is the place of an expression in a YAML workflow.
type site struct {
	contexts []string
	// job is nil outside one, and steps counts those of its steps with an id that come before.
	job   *jobScope
	steps int
	// secrets has the variables that hold one there.
	secrets map[string]Word
}

// An access is a path that an expression reads. It is checked once every job is known.
type access struct {
	site
	Position
	path expr.Path
}

// mayBeComputed returns the values of a file in which an expression is read.
func mayBeComputed(root *yamldoc.Node) map[*yamldoc.Node]bool {
	found := map[*yamldoc.Node]bool{}
	values := func(n *yamldoc.Node, keys string) {
		for key := range strings.FieldsSeq(keys) {
			found[n.Get(key)] = true
			for _, child := range childrenOf(n.Get(key)) {
				found[child] = true
			}
		}
	}
	values(root, "env")
	for _, output := range childrenOf(root.Get("on").Get("workflow_call").Get("outputs")) {
		values(output, "value")
	}
	for _, job := range childrenOf(root.Get("jobs")) {
		values(job, "name if runs-on env outputs timeout-minutes continue-on-error with secrets")
		values(job.Get("defaults"), "run")
		values(job.Get("strategy"), "fail-fast max-parallel")
		markValues(job.Get("strategy").Get("matrix"), found)
		for _, step := range childrenOf(job.Get("steps")) {
			values(step, "name if run shell working-directory env timeout-minutes continue-on-error with")
			if !takesBindings(step.Get("uses")) {
				delete(found, step.Get("with").Get("ref"))
				continue
			}
			for from := range boundExpressions(step.Get("with")) {
				found[from] = true
			}
		}
	}
	return found
}

func markValues(n *yamldoc.Node, found map[*yamldoc.Node]bool) {
	found[n] = true
	for _, child := range childrenOf(n) {
		markValues(child, found)
	}
}

func computed(n *yamldoc.Node) bool { return n.Is(yamldoc.String) && ir.Template(n.Value).Computed() }

// template returns a scalar as it was written, and checks the expressions in it.
func (r *reader) template(n *yamldoc.Node, at site) ir.Template {
	text, _ := n.Scalar()
	if !computed(n) {
		return ir.Template(text)
	}
	starts := slices.Collect(n.Matches(expressionStart()))
	for _, part := range expr.Split(text) {
		if !part.IsExpression {
			continue
		}
		if e := r.githubExpression(part.Text, starts[0], at); e != nil && e.AsksStatus() {
			starts[0].Fault("invalid-expression", `success(), failure(), cancelled() and always() work only in an "if"`, "Read job.status or needs.<job>.result here.")
		}
		starts = starts[strings.Count(part.Text, "${{"):]
	}
	return ir.Template(text)
}

// githubCondition reads an `if`. It is empty if there is none, or if it says what none does.
func (r *reader) githubCondition(n *yamldoc.Node, at site) ir.Expression {
	text, ok := n.Scalar()
	if !ok {
		return ""
	} else if n.Is(yamldoc.Bool) {
		text = strings.ToLower(text)
	}
	if e := r.githubExpression(text, n, at); e != nil && e.String() != "success()" {
		return frozen(e)
	}
	return ""
}

// githubExpression parses one expression, whose faults are reported at where. It returns nil after one.
func (r *reader) githubExpression(text string, where *yamldoc.Node, at site) *expr.Expr {
	e, err := expr.Parse(text)
	if fault, ok := errors.AsType[*expr.SyntaxError](err); ok {
		where.Fault("invalid-expression", fmt.Sprintf("%s, at character %d of the expression", fault.Message, fault.Character), sentence(fault.Remedy))
		return nil
	}
	for _, path := range e.Paths() {
		r.accesses = append(r.accesses, access{at, position(where), path})
	}
	return e
}

// wholeSecret returns the secret that n is, if it is nothing else.
func wholeSecret(n *yamldoc.Node) (Word, bool) {
	if !n.Is(yamldoc.String) || !strings.HasPrefix(n.Value, "${{") {
		return Word{}, false
	}
	e, err := expr.Parse(n.Value)
	if err != nil {
		return Word{}, false
	}
	path, whole := e.IsPath()
	if !whole || len(path) != 2 || path[0].Key != "secrets" || !idPattern().MatchString(path[1].Key) {
		return Word{}, false
	}
	return Word{path[1].Key, position(n)}, true
}
