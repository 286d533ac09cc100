package workflow

import (
	"cmp"
	"errors"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
)

var strategyKeys = yamldoc.Keys{Known: strings.Fields("matrix fail-fast max-parallel")}

// strategy returns the map over a job's legs, or nil if it has no matrix, and
// the legs if no expression has a part in them.
func (r *reader) strategy(n *yamldoc.Node, j *jobScope) (fanOut *ir.Map, legs []ir.JSON) {
	if !n.Only(strategyKeys) {
		return nil, nil
	}
	at, strategy := site{job: j, contexts: beforeLegs}, &ir.Strategy{}
	fanOut = &ir.Map{Over: ir.OverMatrix}
	if failFast := n.Get("fail-fast"); computed(failFast) {
		strategy.FailFast = r.template(failFast, at)
	} else {
		fanOut.FinishAll = failFast != nil && !failFast.Bool()
	}
	if width := n.Get("max-parallel"); computed(width) {
		strategy.MaxParallel = r.template(width, at)
	} else {
		fanOut.Concurrency = int(min(width.Int(1, yamldoc.MaxInt), ir.MaxLegs))
	}
	matrix := n.Get("matrix")
	if matrix == nil {
		return nil, nil // As on GitHub, the job then runs once.
	}
	if j.Strategy = strategy; computed(matrix) {
		strategy.From = r.template(matrix, at)
	} else {
		legs = r.matrix(matrix, strategy, at)
	}
	fanOut.Concurrency = cmp.Or(fanOut.Concurrency, len(legs), ir.MaxLegs)
	return fanOut, legs
}

func (r *reader) matrix(n *yamldoc.Node, strategy *ir.Strategy, at site) []ir.JSON {
	known := n.Expect(yamldoc.Map)
	for i := 0; n.Is(yamldoc.Map) && i < len(n.Children); i++ {
		member := n.Children[i]
		for text := range member.Strings() {
			if computed(text) {
				r.template(text, at)
				known = false
			}
		}
		values := member.JSON()
		known = (computed(member) || member.Expect(yamldoc.List)) && values != nil && known
		strategy.Matrix = append(strategy.Matrix, ir.Dimension{Key: member.Key.Value, Values: values})
	}
	if !known {
		return nil
	}
	legs, err := github.Legs(strategy.Matrix)
	if err != nil {
		message, _, _ := strings.Cut(err.Error(), ": ")
		n.Fault("invalid-matrix", message, "Give each key a list of values. Under include and exclude, list mappings of keys to values.")
	}
	return legs
}

// ofLeg computes a template that reads nothing but a leg's values.
func ofLeg(t ir.Template, leg ir.JSON) (ir.JSON, error) {
	return github.Compute(t, func(text string) (ir.JSON, error) {
		e, err := expr.Parse(text)
		if err != nil {
			return nil, err
		}
		value, err := e.Eval(legScope(leg), expr.Lenient)
		return value.JSON, err
	})
}

type legScope ir.JSON

func (leg legScope) Lookup(keys []string) (expr.Value, int, error) {
	if keys[0] != "matrix" {
		return expr.Value{}, 0, errors.New("it is not known before the run")
	}
	return expr.Value{JSON: ir.JSON(leg)}, 1, nil
}

func (legScope) Status(string) bool { return false }
