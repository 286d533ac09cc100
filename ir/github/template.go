package github

import (
	"encoding/json"
	"fmt"
	"strings"

	"akm/ir"
	"akm/ir/expr"
)

// An Evaluator gives the value of one expression, which is written with its "${{ }}".
type Evaluator func(expression string) (ir.JSON, error)

// Compute returns a template's value: that of its expression if there is only
// space around that, and otherwise its Text.
func Compute(t ir.Template, evaluate Evaluator) (ir.JSON, error) {
	if parts := expr.Split(strings.TrimSpace(string(t))); len(parts) == 1 && parts[0].IsExpression {
		return evaluate(parts[0].Text)
	}
	text, err := Text(t, evaluate)
	if err != nil {
		return nil, err
	}
	return ir.Encode(text)
}

// Text returns a template with the text of each expression's value in its place.
func Text(t ir.Template, evaluate Evaluator) (string, error) {
	var text strings.Builder
	parts := expr.Split(string(t))
	for _, part := range parts {
		if !part.IsExpression {
			text.WriteString(part.Text)
			continue
		}
		value, err := evaluate(part.Text)
		if err != nil {
			return "", err
		} else if len(parts) == 1 && !expr.IsScalar(value) {
			return "", fmt.Errorf("%s is a list or an object, where text is needed: put toJSON() around it", part.Text)
		}
		if text.WriteString(expr.Text(value)); text.Len() > expr.MaxBuilt {
			return "", fmt.Errorf("with %s in place, the text is larger than %d MiB", part.Text, expr.MaxBuilt>>20)
		}
	}
	return text.String(), nil
}

// Labels returns those of a "runs-on", in which one expression may give a list of them.
func Labels(written []ir.Template, compute func(ir.Template) (ir.JSON, error)) (labels []string, err error) {
	for _, t := range written {
		value, err := compute(t)
		if err != nil {
			return nil, err
		}
		var list []ir.JSON
		if json.Unmarshal(value, &list) != nil {
			list = []ir.JSON{value}
		}
		for _, label := range list {
			labels = append(labels, expr.Text(label))
		}
	}
	return labels, nil
}
