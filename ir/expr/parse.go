package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of an expression, which are GitHub's.
const (
	// MaxLength is in bytes.
	MaxLength = 21000
	// MaxDepth bounds the nesting of brackets, and that of operators, calls and
	// selections. A chain of "&&", or of "||", is one level.
	MaxDepth = 50
)

// SyntaxError is the error of Parse.
type SyntaxError struct {
	// Character is the place of the fault in the text that Parse was given, from 1.
	Character       int
	Message, Remedy string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s, at character %d of the expression: %s", e.Message, e.Character, e.Remedy)
}

const (
	flatten     = "split it between steps"
	notTemplate = "write one expression, and join text with format('{0} {1}', a, b)"
)

// Parse reads an expression, which is bare or wholly inside "${{ }}". Which
// contexts exist is for the caller to check, with Paths.
func Parse(text string) (*Expr, error) {
	p := &parser{text: text}
	if len(text) > MaxLength {
		return nil, p.fault(0, flatten, "the text has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	if !utf8.ValidString(text) {
		return nil, p.fault(strings.IndexRune(text, utf8.RuneError), "save the file as UTF-8", "the text is not UTF-8")
	}
	wrapped := p.take("${{")
	start := p.skipSpace()
	if p.rest() == "" || wrapped && strings.HasPrefix(p.rest(), "}}") {
		return nil, p.fault(start, "write an expression, or remove the key", "there is nothing to evaluate")
	}
	root, err := p.binary(0)
	if err != nil {
		return nil, err
	}
	e := &Expr{text: p.since(start), root: root}
	if wrapped && !p.take("}}") {
		return nil, p.unexpected(`an operator or "}}"`)
	}
	if p.skipSpace() < len(text) {
		if wrapped {
			return nil, p.fault(p.at, notTemplate, `there is text after "}}"`)
		}
		return nil, p.unexpected("an operator")
	}
	// A plain reference to a param or a step may be as deep as its data.
	if path, ok := e.IsPath(); root.depth > MaxDepth && (!ok || path[0].Key != "steps" && path[0].Key != "params") {
		return nil, p.tooDeep(p.deepAt)
	}
	return e, nil
}

type parser struct {
	text string
	at   int
	// open counts the brackets that are open.
	open int
	// deepAt is where a node first passed MaxDepth.
	deepAt int
}

// precedence has the binary operators, loosest first.
var precedence = [][]operation{{opOr}, {opAnd}, {opEqual, opNotEqual}, {opLessEqual, opLess, opGreaterEqual, opGreater}}

func (p *parser) binary(level int) (*node, error) {
	if level == len(precedence) {
		return p.unary()
	}
	start := p.skipSpace()
	left, err := p.binary(level + 1)
	if err != nil {
		return nil, err
	}
	for {
		i := slices.IndexFunc(precedence[level], func(op operation) bool { return p.take(string(op)) })
		if i < 0 {
			return left, nil
		}
		right, err := p.binary(level + 1)
		if err != nil {
			return nil, err
		}
		if op := precedence[level][i]; left.op != op || op != opAnd && op != opOr {
			left = p.add(&node{op: op}, left, start)
		}
		p.add(left, right, start)
	}
}

// add gives n, whose text begins at start, one more operand.
func (p *parser) add(n, operand *node, start int) *node {
	if n.op == opAccess {
		n.depth = max(n.depth, operand.depth) + min(len(n.operands), 1)
	} else {
		n.depth = max(n.depth, operand.depth+1)
	}
	if n.depth > MaxDepth && p.deepAt == 0 {
		p.deepAt = p.at - 1
	}
	n.operands, n.source = append(n.operands, operand), p.since(start)
	return n
}

func (p *parser) unary() (*node, error) {
	start := p.skipSpace()
	if !p.take("!") {
		return p.access()
	}
	operand, err := p.unary()
	if err != nil {
		return nil, err
	}
	return p.add(&node{op: opNot}, operand, start), nil
}

func (p *parser) access() (*node, error) {
	start := p.skipSpace()
	n, err := p.primary()
	if err != nil || n.op == opLiteral {
		return n, err
	}
	for {
		selector, err := p.selector()
		if err != nil || selector == nil {
			return n, err
		}
		if n.op != opAccess {
			n = p.add(&node{op: opAccess}, n, start)
		}
		p.add(n, selector, start)
	}
}

// selector reads ".name", ".*", "[*]" or "[index]", and returns nil if none is next.
func (p *parser) selector() (*node, error) {
	switch {
	case p.take("."):
		if p.take("*") {
			return &node{op: opStar}, nil
		}
		name := p.name()
		if name == "" {
			return nil, p.fault(p.at, "write an index as [0], and an unusual key as ['a key']", `a name must follow "."`)
		}
		return literal(stringValue(name)), nil
	case !p.take("["):
		return nil, nil
	case p.take("*"):
		return &node{op: opStar}, p.expect("]")
	}
	index, err := p.nested()
	if err != nil {
		return nil, err
	}
	return index, p.expect("]")
}

// nested reads an expression inside brackets.
func (p *parser) nested() (*node, error) {
	if p.open++; p.open > MaxDepth {
		return nil, p.tooDeep(p.at - 1)
	}
	defer func() { p.open-- }()
	return p.binary(0)
}

func (p *parser) primary() (*node, error) {
	start := p.skipSpace()
	switch {
	case p.take("("):
		n, err := p.nested()
		if err != nil {
			return nil, err
		}
		return n, p.expect(")")
	case p.take("'"):
		return p.quoted(start)
	case p.rest() != "" && strings.IndexByte("0123456789+-.", p.text[start]) >= 0:
		word := p.word()
		n, ok := parseNumber(word)
		if !ok {
			return nil, p.fault(start, "write a number such as -1.5 or 0xff, or put text in single quotes", "%.40q is not a number", word)
		}
		p.at += len(word)
		return literal(numberValue(n)), nil
	}
	name := p.name()
	if name == "" {
		return nil, p.unexpected("a value")
	}
	if p.take("(") {
		return p.call(name, start)
	}
	for _, keyword := range []string{"null", "true", "false", "NaN", "Infinity"} {
		if name != keyword && strings.EqualFold(name, keyword) {
			return nil, p.fault(start, "write "+keyword, "%s is in the wrong letter case", name)
		}
	}
	switch name {
	case "null", "true", "false":
		return literal(jsonValue([]byte(name))), nil
	case "NaN", "Infinity":
		n, _ := parseNumber(name) // What is no number reads as NaN.
		return literal(numberValue(n)), nil
	}
	return &node{op: opContext, name: strings.ToLower(name), source: name, depth: 1}, nil
}

func literal(v value) *node { return &node{op: opLiteral, literal: v, depth: 1} }

// quoted reads the rest of a string whose opening quote is at start.
func (p *parser) quoted(start int) (*node, error) {
	for {
		i := strings.IndexByte(p.rest(), '\'')
		if i < 0 {
			return nil, p.fault(start, "end it with ', and write a quote inside it as ''", "a string is not closed")
		}
		if p.at += i + 1; !strings.HasPrefix(p.rest(), "'") {
			return literal(stringValue(strings.ReplaceAll(p.text[start+1:p.at-1], "''", "'"))), nil
		}
		p.at++
	}
}

// call reads the arguments of a function whose name is at start.
func (p *parser) call(name string, start int) (*node, error) {
	f, ok := findFunction(name)
	if !ok {
		return nil, p.fault(start, insteadOfFunction(name), "there is no function %.40q", name)
	}
	n := &node{op: opCall, name: strings.ToLower(name), depth: 1}
	for !p.take(")") {
		if len(n.operands) > 0 && !p.take(",") {
			return nil, p.unexpected(`"," or ")"`)
		}
		argument, err := p.nested()
		if err != nil {
			return nil, err
		}
		p.add(n, argument, start)
	}
	n.source = p.since(start)
	count := len(n.operands)
	if count < f.least || count > f.most || n.name == "case" && count%2 == 0 {
		return nil, p.fault(start, "write "+f.name+f.parameters, "%s cannot take %s", f.name, counted(count, "argument"))
	}
	if n.name == "format" && n.operands[0].op == opLiteral {
		if err := expand(n.operands[0].literal.text(), make([]string, count-1), func(string) {}); err != nil {
			return nil, p.fault(start, formatRemedy, "%v", err)
		}
	}
	return n, nil
}

func (p *parser) rest() string { return p.text[p.at:] }

func (p *parser) since(start int) string { return strings.TrimSpace(p.text[start:p.at]) }

func (p *parser) skipSpace() int {
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.rest(), unicode.IsSpace))
	return p.at
}

// take reads token if it is next.
func (p *parser) take(token string) bool {
	p.skipSpace()
	next := strings.HasPrefix(p.rest(), token)
	if next {
		p.at += len(token)
	}
	return next
}

func (p *parser) expect(token string) error {
	if p.take(token) {
		return nil
	}
	return p.unexpected(`"` + token + `"`)
}

// name reads a name, and returns "" if none is next.
func (p *parser) name() string {
	start := p.skipSpace()
	p.at += nameLength(p.rest())
	return p.text[start:p.at]
}

// nameLength returns the length of the name that text starts with.
func nameLength(text string) int {
	for i, c := range text {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c != '-' && (c < '0' || c > '9')) {
			return i
		}
	}
	return len(text)
}

// word returns what is next, up to a space, bracket or operator, without reading it.
func (p *parser) word() string {
	end := strings.IndexFunc(p.rest(), func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("()[]{},!<>=&|", c) })
	if end < 0 {
		return p.rest()
	}
	return p.rest()[:max(end, 1)]
}

func (p *parser) unexpected(want string) error {
	if p.rest() == "" {
		return p.fault(p.at, "add "+want, "the text ends too soon")
	}
	remedy := "write " + want + " here"
	switch c := p.rest()[0]; {
	case strings.Contains(p.rest(), "${{"):
		remedy = notTemplate
	case c == '"':
		remedy = "put text in single quotes"
	case c == '=':
		remedy = "compare two values with == or !="
	case c == '&' || c == '|' || strings.EqualFold(p.word(), "and") || strings.EqualFold(p.word(), "or"):
		remedy = "join two conditions with && or ||"
	case strings.IndexByte("+-*/%", c) >= 0:
		remedy = "there is no arithmetic, so compute it in a step, or put text in single quotes"
	}
	return p.fault(p.at, remedy, "%.40q is not expected", p.word())
}

func (p *parser) tooDeep(at int) error {
	return p.fault(at, flatten, "the nesting passes the limit of %d levels", MaxDepth)
}

func (p *parser) fault(at int, remedy, format string, args ...any) error {
	return &SyntaxError{Character: utf8.RuneCountInString(p.text[:at]) + 1, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}
