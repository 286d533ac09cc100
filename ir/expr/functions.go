package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"akm/internal/diag"
)

// signature is how a function is called.
type signature struct {
	name, parameters string
	least, most      int
}

const maxArguments = 255

var signatures = []signature{
	{"contains", "(text or list, item)", 2, 2},
	{"startsWith", "(text, start)", 2, 2},
	{"endsWith", "(text, end)", 2, 2},
	{"format", "(text, value, ...), with at most 255 arguments", 1, maxArguments},
	{"join", "(list) or join(list, separator)", 1, 2},
	{"toJSON", "(value)", 1, 1},
	{"fromJSON", "(text)", 1, 1},
	{"case", "(condition, value, ..., default), with at most 255 arguments", 3, maxArguments},
	{"success", "()", 0, 0},
	{"failure", "()", 0, 0},
	{"cancelled", "()", 0, 0},
	{"always", "()", 0, 0},
}

func findFunction(name string) (signature, bool) {
	i := slices.IndexFunc(signatures, func(f signature) bool { return strings.EqualFold(f.name, name) })
	if i < 0 {
		return signature{}, false
	}
	return signatures[i], true
}

// insteadOfFunction is the remedy for a call of an unknown function.
func insteadOfFunction(name string) string {
	if strings.EqualFold(name, "hashFiles") {
		return "an expression reads no files, so hash them in a step"
	}
	var names []string
	for _, f := range signatures {
		names = append(names, f.name)
	}
	if near := diag.Suggest(name, names); near != "" {
		return "write " + near
	}
	return "use one of " + strings.Join(names, ", ")
}

func (e *evaluation) call(n *node) (value, error) {
	if n.name == "case" {
		return e.choose(n.operands)
	}
	args, err := e.operands(n)
	if err != nil {
		return value{}, err
	}
	switch n.name {
	case "contains":
		if args[0].kind == kindList {
			return boolValue(e.hasItem(args[0], args[1].comparand())), nil
		}
		return e.search(n.name, args, strings.Contains)
	case "startswith":
		return e.search("startsWith", args, strings.HasPrefix)
	case "endswith":
		return e.search("endsWith", args, strings.HasSuffix)
	case "format":
		return e.format(args)
	case "join":
		return e.join(args)
	case "tojson":
		return e.toJSON(args[0])
	case "fromjson":
		return fromJSON(args[0])
	}
	return boolValue(e.scope.Status(n.name)), nil
}

// choose is case(). It evaluates nothing past the first condition that holds.
func (e *evaluation) choose(args []*node) (value, error) {
	for ; len(args) > 1; args = args[2:] {
		condition, err := e.operand(args[0])
		switch {
		case err != nil:
			return value{}, err
		case condition.kind != kindBool:
			return value{}, fmt.Errorf("a condition of case() must be true or false, and %s is %s: compare it, or put !! before it", describe(condition), condition.kind)
		case condition.truthy():
			return e.eval(args[1])
		}
	}
	return e.eval(args[0])
}

func (e *evaluation) hasItem(list value, wanted comparand) bool {
	list.schema = nil
	for at, raw := range members(list.raw) {
		if list.child(at, raw).comparand().equals(wanted, e.mode) {
			return true
		}
	}
	return false
}

// wantText refuses, in Strict mode, a list or an object where text is meant.
func (e *evaluation) wantText(function string, args []value) error {
	for _, v := range args {
		if e.mode == Strict && !v.isScalar() {
			return fmt.Errorf("%s() takes text here, and %s is %s: select a member of it, or use toJSON()", function, describe(v), v.kind)
		}
	}
	return nil
}

func (e *evaluation) search(function string, args []value, found func(text, part string) bool) (value, error) {
	if !args[0].isScalar() || !args[1].isScalar() {
		return boolValue(false), e.wantText(function, args)
	}
	return boolValue(found(fold(args[0].text()), fold(args[1].text()))), nil
}

const formatRemedy = "number the values from {0}, and write a brace as {{ or }}"

func (e *evaluation) format(args []value) (value, error) {
	if err := e.wantText("format", args); err != nil {
		return value{}, err
	}
	texts := make([]string, len(args))
	for i, v := range args {
		texts[i] = v.text()
	}
	b := builder{e: e}
	if err := expand(texts[0], texts[1:], b.write); err != nil {
		return value{}, fmt.Errorf("%w: %s", err, formatRemedy)
	}
	return b.value()
}

// expand writes a format's text, with the values in place of "{0}", "{1}" and so on.
func expand(text string, values []string, write func(string)) error {
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			write(text)
			return nil
		}
		write(text[:i])
		brace, rest := text[i:i+1], text[i+1:]
		if strings.HasPrefix(rest, brace) {
			write(brace)
			text = rest[1:]
			continue
		}
		digits, rest, closed := strings.Cut(rest, "}")
		if brace == "}" || !closed || !isDigits(digits) {
			return errors.New("the text of format() has a stray " + brace)
		}
		n, err := strconv.Atoi(digits)
		if err != nil || n >= len(values) {
			return fmt.Errorf("format() has %s, and so no {%.10s}", counted(len(values), "value"), digits)
		}
		write(values[n])
		text = rest
	}
}

func (e *evaluation) join(args []value) (value, error) {
	list, separator := args[0], ","
	if list.kind == kindObject && e.mode == Strict {
		return value{}, fmt.Errorf("join() takes a list, and %s is %s: put .* after it for its values, or use toJSON()", describe(list), list.kind)
	} else if err := e.wantText("join", args[1:]); err != nil {
		return value{}, err
	}
	if len(args) > 1 && args[1].isScalar() {
		separator = args[1].text()
	}
	b := builder{e: e}
	switch list.kind {
	case kindObject:
	case kindList:
		list.schema = nil
		for at, raw := range members(list.raw) {
			if at.Index > 0 {
				b.write(separator)
			}
			item := list.child(at, raw)
			if err := e.wantText("join", []value{item}); err != nil {
				return value{}, err
			}
			b.write(item.text())
		}
	default:
		b.write(list.text())
	}
	return b.value()
}

// toJSON indents by two spaces. Strings and numbers are spelled afresh, so that
// the text does not depend on how a step escaped them.
func (e *evaluation) toJSON(v value) (value, error) {
	b := builder{e: e}
	var open []byte
	newline := func() { b.write("\n" + strings.Repeat("  ", len(open))) }
	// first says that the innermost list or object has no member yet, and keyed
	// that the last token was a key.
	first, keyed := true, false
	for t, rest := token(v.raw); t != nil && b.err() == nil; t, rest = token(rest) {
		if closes(t) {
			if open = open[:max(len(open)-1, 0)]; !first {
				newline()
			}
			b.write(string(t))
			first = false
			continue
		}
		if keyed {
			b.write(": ")
		} else if len(open) > 0 {
			if !first {
				b.write(",")
			}
			newline()
		}
		keyed = !keyed && len(open) > 0 && open[len(open)-1] == '{'
		switch scalar := jsonValue(t); scalar.kind {
		case kindString:
			t = quote(scalar.text())
		case kindNumber:
			t = []byte(scalar.text())
		}
		b.write(string(t))
		if first = opens(t); first {
			open = append(open, t[0])
		}
	}
	return b.value()
}

func fromJSON(v value) (value, error) {
	if !v.isScalar() {
		return value{}, fmt.Errorf("fromJSON() takes text, and %s is already %s: use it as it is", describe(v), v.kind)
	}
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(v.text()), &raw); err != nil {
		return value{}, fmt.Errorf("fromJSON() needs exactly one JSON value, and %s is not: %w", describe(v), err)
	}
	return jsonValue(raw), nil
}

func (b *builder) value() (value, error) {
	if err := b.err(); err != nil {
		return value{}, err
	}
	return stringValue(string(b.text)), nil
}
