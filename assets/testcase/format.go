package testcase

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/internal/jsondoc"
	"akm/internal/lazy"
	"akm/ir"
)

// maxInline is roughly how many bytes of scalars a collection may have, and stay on one line.
const maxInline = 70

// Format writes a case as Parse reads it.
func (c *Case) Format() ([]byte, error) {
	var w writer
	root, budget, stubs, expect, prompts := mapping(), mapping(), mapping(), mapping(), mapping()
	put(budget, "max_units", c.Budget.MaxUnits != 0, w.value(c.Budget.MaxUnits))
	put(budget, "max_tokens", c.Budget.MaxTokens != 0, w.value(c.Budget.MaxTokens))
	put(budget, "max_cost_usd", c.Budget.MaxCostUSD != 0, w.value(c.Budget.MaxCostUSD))
	for _, s := range c.Stubs {
		answers := sequence(s.Answers, func(a Answer) *yaml.Node { return w.stub(a.Stub) })
		if s.Always {
			answers = answers.Content[0]
		}
		put(stubs, s.String(), true, answers)
	}
	for _, p := range c.Expect.Prompts {
		put(prompts, p.String(), true, sequence(p.Contains, func(t Text) *yaml.Node { return text(t.Text) }))
	}
	put(expect, "status", true, text(c.Expect.Status.Text))
	put(expect, "reason", c.Expect.Reason.Text != "", text(c.Expect.Reason.Text))
	put(expect, "ran", c.Expect.Ran != nil, c.Expect.Ran.node())
	put(expect, "skipped", c.Expect.Skipped != nil, c.Expect.Skipped.node())
	put(expect, "outputs", c.Expect.Outputs != nil, w.values(c.Expect.Outputs))
	put(expect, "prompts", prompts.Content != nil, prompts)

	put(root, "description", c.Description != "", text(c.Description))
	put(root, "workflow", true, text(c.Workflow.Text))
	put(root, "worktree", c.Worktree, w.value(true))
	put(root, "event", c.Scheduled, text("schedule"))
	put(root, "params", c.Params != nil, w.values(c.Params))
	put(root, "budget", budget.Content != nil, inline(budget))
	put(root, "resumes", c.Resumes > 0, w.value(c.Resumes))
	put(root, "stubs", stubs.Content != nil, stubs)
	put(root, "expect", true, expect)
	if w.err != nil {
		return nil, w.err
	}
	var b bytes.Buffer
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	err := encoder.Encode(root)
	return b.Bytes(), err
}

func (s *Steps) node() *yaml.Node {
	if s == nil {
		return nil
	}
	return sequence(s.Steps, func(step Step) *yaml.Node { return text(step.String()) })
}

// writer keeps the first value that is no JSON.
type writer struct{ err error }

func (w *writer) stub(s ir.Stub) *yaml.Node {
	n := mapping()
	words := func(message string) *yaml.Node {
		if message == "" {
			return w.value(true)
		}
		return text(message)
	}
	exits := s.Reason == ir.ReasonNonZeroExit
	put(n, "reason", s.Reason != "" && !exits, text(string(s.Reason)))
	put(n, "fail", exits || s.Message != "", words(s.Message))
	put(n, "exit_code", s.ExitCode != nil, w.value(s.ExitCode))
	put(n, "transient", s.Transient, w.value(true))
	put(n, "systemic", s.Systemic, w.value(true))
	put(n, "down", s.Down, w.value(true))
	put(n, "output", s.Output != nil, w.value(s.Output))
	put(n, "outputs", s.Outputs != nil, w.value(s.Outputs))
	put(n, "env", s.Env != nil, w.value(s.Env))
	put(n, "approve", s.Approved, words(s.Comment))
	put(n, "reject", s.Rejected, words(s.Comment))
	put(n, "by", s.By != "", text(s.By))
	put(n, "unanswered", s.Unanswered, w.value(true))
	put(n, "conflict", s.Conflict != "", text(s.Conflict))
	put(n, "items", s.Items != nil, w.value(s.Items))
	put(n, "cost", s.CostUSD != nil, w.value(s.CostUSD))
	put(n, "tokens", s.Tokens != nil, w.value(s.Tokens))
	put(n, "takes", s.TakesMs > 0, plain(strconv.FormatInt(s.TakesMs, 10)+"ms"))
	return inline(n)
}

func (w *writer) values(all []Value) *yaml.Node {
	n := mapping()
	for _, v := range all {
		put(n, v.Name, true, w.value(v.JSON))
	}
	return inline(n)
}

// value writes anything that encodes as JSON.
func (w *writer) value(v any) *yaml.Node {
	data, err := ir.Encode(v)
	var tree any
	if err == nil {
		tree, err = jsondoc.Decode(data)
	}
	if err != nil {
		w.err = err
	}
	return nodeOf(tree)
}

func nodeOf(tree any) *yaml.Node {
	switch tree := tree.(type) {
	case string:
		return text(tree)
	case json.Number:
		return plain(string(tree))
	case bool:
		return plain(strconv.FormatBool(tree))
	case []any:
		return sequence(tree, nodeOf)
	case map[string]any:
		n := mapping()
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			put(n, key, true, nodeOf(tree[key]))
		}
		return inline(n)
	}
	return plain("null")
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func put(n *yaml.Node, key string, given bool, value *yaml.Node) {
	if !given {
		return
	}
	name := text(key)
	if name.Style == yaml.LiteralStyle {
		name.Style = yaml.DoubleQuotedStyle
	}
	n.Content = append(n.Content, name, value)
}

func sequence[T any](items []T, write func(T) *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		n.Content = append(n.Content, write(item))
	}
	return inline(n)
}

// inline puts a short collection on one line.
func inline(n *yaml.Node) *yaml.Node {
	if room(n, maxInline) >= 0 {
		n.Style = yaml.FlowStyle
	}
	return n
}

// room returns what is left of a line after n, or a negative number.
func room(n *yaml.Node, left int) int {
	if left -= len(n.Value) + len(", "); n.Style == yaml.LiteralStyle {
		return -1
	}
	for i := 0; i < len(n.Content) && left >= 0; i++ {
		left = room(n.Content[i], left)
	}
	return left
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

var (
	// The library quotes what needs it among these. It would write some other texts so that they read back changed.
	simpleLine  = lazy.Regexp(`^[\pL_][\pL\pN\pP\pS ]*$`)
	simpleLines = lazy.Regexp(`^[\pL\pN\pP\pS][\pL\pN\pP\pS \t\n]*$`)
)

func text(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: yaml.DoubleQuotedStyle}
	if simpleLine().MatchString(value) {
		n.Style = 0
	} else if strings.Contains(value, "\n") && !strings.HasSuffix(value, "\n\n") && simpleLines().MatchString(value) {
		n.Style = yaml.LiteralStyle
	}
	return n
}
