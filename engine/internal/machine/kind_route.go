package machine

import (
	"encoding/json"
	"fmt"
	"strconv"

	"akm/ir"
)

// routeKind chooses one of several later steps. It finishes as it begins.
type routeKind struct{ unitKind }

func (k routeKind) begin(d *decider, st *Step) { d.finish(st, k.result(d, st)) }

func (routeKind) width(*Step) int { return 0 }

func (routeKind) result(d *decider, st *Step) StepFinished {
	route := st.Spec.Route
	input, err := d.scopeOf(st).whole(route.Input)
	if err != nil {
		return failure(ReasonReference, err)
	}
	text, ok := scalarText(input)
	matches := func(branch string) bool { return branch == text }
	if number, isNumber := ir.Number(string(input)); isNumber && d.Rules.comparesNumbersByValue() {
		text, matches = number, func(branch string) bool { other, _ := ir.Number(branch); return other == number }
	}
	if !ok {
		return failure(ReasonNoRoute, fmt.Errorf("%s is an array or an object, and a route needs a scalar", route.Input))
	}
	target := route.Default
	for _, branch := range route.When {
		if matches(branch.Match) {
			target = branch.Step
			break
		}
	}
	if target == "" {
		return failure(ReasonNoRoute, fmt.Errorf("%s is %.80q, which no branch matches, and there is no default", route.Input, text))
	}
	output := d.encode(map[string]string{"input": string(route.Input), "value": text, "selected": target})
	return StepFinished{Status: Completed, Chosen: target, Output: d.value(output)}
}

func (routeKind) summary(st *Step) string { return "chose " + st.Result.Chosen }

// scalarText returns a scalar as a route compares it, so that 2.0 matches "2".
func scalarText(value ir.JSON) (text string, ok bool) {
	if len(value) == 0 {
		return "", false
	}
	switch value[0] {
	case '{', '[':
		return "", false
	case '"':
		err := json.Unmarshal(value, &text)
		return text, err == nil
	}
	if n, err := strconv.ParseFloat(string(value), 64); err == nil && n > -1<<53 && n < 1<<53 {
		return strconv.FormatFloat(n, 'f', -1, 64), true
	}
	return string(value), true
}
