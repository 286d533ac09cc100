package schemas

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

// rules are what one schema of the subset asks of a value. A nil field asks nothing.
//
// A general library would do, but santhosh-tekuri/jsonschema compiles every
// metaschema as a program starts, which takes longer than all the rest of akm's
// start. The tests hold this file to that library's answers.
type rules struct {
	types []string
	enum  []any

	properties map[string]*rules
	required   []string
	closed     bool

	items                                    *rules
	minItems, maxItems, minLength, maxLength *int64
	minimum, maximum                         *big.Rat

	allOf, anyOf, oneOf []*rules
	not                 *rules
}

// place is where a value is in its document. The root is nil.
type place struct {
	parent *place
	// key is the name of a member, if index is negative.
	key   string
	index int
}

// String spells the place as references do: "$.items[2].name".
func (p *place) String() string {
	switch {
	case p == nil:
		return "$"
	case p.index >= 0:
		return fmt.Sprintf("%s[%d]", p.parent, p.index)
	default:
		return p.parent.String() + "." + strings.Trim(fmt.Sprintf("%.64q", p.key), `"`)
	}
}

// item returns the index of the root list's item that the place is in, or -1.
func (p *place) item() int {
	switch {
	case p == nil:
		return -1
	case p.parent == nil:
		return p.index
	default:
		return p.parent.item()
	}
}

func (r *rules) accepts(value any) bool {
	ok := true
	r.check(nil, value, func(*place, string) { ok = false })
	return ok
}

func (r *rules) check(at *place, value any, report func(at *place, requirement string)) {
	if !r.allowsType(value) {
		report(at, fmt.Sprintf("must be of type %s, not %s", strings.Join(r.types, " or "), typeOf(value)))
		return
	}
	if r.enum != nil && !slices.ContainsFunc(r.enum, func(choice any) bool { return sameScalar(choice, value) }) {
		report(at, "must be one of "+list(r.enum))
		return
	}
	within := func(count int, least, most *int64, things string) {
		if least != nil && int64(count) < *least {
			report(at, fmt.Sprintf("must have at least %d %s", *least, things))
		}
		if most != nil && int64(count) > *most {
			report(at, fmt.Sprintf("must have at most %d %s", *most, things))
		}
	}
	switch value := value.(type) {
	case map[string]any:
		r.checkMembers(at, value, report)
	case []any:
		within(len(value), r.minItems, r.maxItems, "items")
		for i := 0; r.items != nil && i < len(value); i++ {
			r.items.check(&place{parent: at, index: i}, value[i], report)
		}
	case string:
		within(utf8.RuneCountInString(value), r.minLength, r.maxLength, "characters")
	case json.Number:
		if r.minimum != nil && !compares(value, r.minimum, 0, 1) {
			report(at, "must be at least "+formatBound(r.minimum))
		}
		if r.maximum != nil && !compares(value, r.maximum, -1, 0) {
			report(at, "must be at most "+formatBound(r.maximum))
		}
	}
	r.checkCombinations(at, value, report)
}

func (r *rules) checkMembers(at *place, object map[string]any, report func(*place, string)) {
	var missing, extra []string
	for _, name := range r.required {
		if _, present := object[name]; !present {
			missing = append(missing, name)
		}
	}
	for name, member := range object {
		if own := r.properties[name]; own != nil {
			own.check(&place{parent: at, key: name, index: -1}, member, report)
		} else if r.closed {
			extra = append(extra, name)
		}
	}
	if missing != nil {
		report(at, "lacks the required "+list(missing))
	}
	if extra != nil {
		slices.Sort(extra)
		report(at, "must not have "+list(extra))
	}
}

func (r *rules) checkCombinations(at *place, value any, report func(*place, string)) {
	for _, part := range r.allOf {
		part.check(at, value, report)
	}
	fits := func(option *rules) bool { return option.accepts(value) }
	if r.anyOf != nil && !slices.ContainsFunc(r.anyOf, fits) {
		report(at, "must match one of the anyOf schemas")
	}
	if first := slices.IndexFunc(r.oneOf, fits); r.oneOf != nil && (first < 0 || slices.ContainsFunc(r.oneOf[first+1:], fits)) {
		report(at, "must match exactly one of the oneOf schemas")
	}
	if r.not != nil && fits(r.not) {
		report(at, `must not match the "not" schema`)
	}
}

func (r *rules) allowsType(value any) bool {
	if r.types == nil || slices.Contains(r.types, typeOf(value)) {
		return true
	}
	number, isNumber := value.(json.Number)
	if !isNumber || !slices.Contains(r.types, "integer") {
		return false
	}
	n := exact(number)
	return n != nil && n.IsInt()
}

func typeOf(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	default:
		return "null"
	}
}

// exact returns nil for an exponent of over a million. Such a number is no
// integer, equals nothing and is within no bound.
func exact(number json.Number) *big.Rat {
	n, _ := new(big.Rat).SetString(string(number))
	return n
}

// compares reports whether comparing the number with other has one of the outcomes.
func compares(number json.Number, other *big.Rat, outcomes ...int) bool {
	n := exact(number)
	return n != nil && other != nil && slices.Contains(outcomes, n.Cmp(other))
}

func sameScalar(scalar, value any) bool {
	if a, ok := scalar.(json.Number); ok {
		b, ok := value.(json.Number)
		return ok && compares(b, exact(a), 0)
	}
	return scalar == value
}

func formatBound(bound *big.Rat) string {
	decimals, _ := bound.FloatPrec() // It was written as a decimal.
	return bound.FloatString(decimals)
}

func list[T any](values []T) string {
	const most = 20
	var words []string
	for _, v := range values[:min(len(values), most)] {
		switch v := any(v).(type) {
		case string:
			words = append(words, fmt.Sprintf("%.64q", v))
		case nil:
			words = append(words, "null")
		default:
			words = append(words, fmt.Sprint(v))
		}
	}
	if len(values) > most {
		words = append(words, "…")
	}
	return strings.Join(words, ", ")
}
