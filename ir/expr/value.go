package expr

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Value is what a context holds, or what an expression gives.
type Value struct {
	// JSON is one valid JSON value. Empty, it stands for null.
	JSON json.RawMessage
	// Schema is the JSON Schema that the value was checked against, or nil.
	Schema json.RawMessage
	// Altered says why akm had to change the value, and is empty if it did not.
	Altered string
}

// Truthy reports whether v holds as a condition: all do but null, false, 0 and "".
// It does not look at v.Altered.
func Truthy(v Value) bool { return jsonValue(v.JSON).truthy() }

// kind is a JSON type, named as a message would name it.
type kind string

const (
	kindNull   kind = "null"
	kindBool   kind = "true or false"
	kindNumber kind = "a number"
	kindString kind = "a string"
	kindList   kind = "a list"
	kindObject kind = "an object"
)

// value is a Value during an evaluation.
type value struct {
	kind kind
	// raw is the value's JSON, or else NaN or a signed Infinity.
	raw     []byte
	schema  *schema
	altered string
	// origin is the text of the expression that the value was selected from, by
	// path. It is empty if path starts at a context.
	origin string
	path   Path
	// filtered marks the list that a filter made, whose items a selector applies to.
	filtered bool
}

func jsonValue(raw []byte) value {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 {
		raw = []byte("null")
	}
	v := value{kind: kindNumber, raw: raw}
	switch raw[0] {
	case 'n':
		v.kind = kindNull
	case 't', 'f':
		v.kind = kindBool
	case '"':
		v.kind = kindString
	case '[':
		v.kind = kindList
	case '{':
		v.kind = kindObject
	}
	return v
}

func boolValue(b bool) value        { return value{kind: kindBool, raw: strconv.AppendBool(nil, b)} }
func stringValue(text string) value { return value{kind: kindString, raw: quote(text)} }
func numberValue(n number) value    { return value{kind: kindNumber, raw: []byte(n.String())} }

func (v value) isScalar() bool { return v.kind != kindList && v.kind != kindObject }

// name says where the value came from, for a message.
func (v value) name() string {
	path := v.path.String()
	if v.origin != "" && path != "" && path[0] != '[' {
		path = "." + path
	}
	return v.origin + path
}

func (v value) truthy() bool {
	switch v.kind {
	case kindList, kindObject:
		return true
	case kindString:
		return len(v.raw) > len(`""`)
	}
	n := v.number()
	return n.sign != 0 || math.IsInf(n.float, 0)
}

// text coerces the value to a string.
func (v value) text() string {
	switch v.kind {
	case kindNull:
		return ""
	case kindNumber:
		return v.number().String()
	case kindString:
		return unquote(v.raw)
	case kindList:
		return "Array"
	case kindObject:
		return "Object"
	}
	return string(v.raw)
}

// number coerces the value to a number, which is NaN if it has none.
func (v value) number() number {
	text := "NaN"
	switch v.kind {
	case kindNull, kindBool:
		if text = "0"; v.raw[0] == 't' {
			text = "1"
		}
	case kindNumber:
		text = string(v.raw)
	case kindString:
		if text = strings.TrimSpace(v.text()); text == "" {
			text = "0"
		}
	}
	n, _ := parseNumber(text)
	return n
}

// segment returns a string as a key, and a whole number from 0 as an index.
func (v value) segment() (Segment, bool) {
	if v.kind == kindString {
		return Segment{Key: v.text()}, true
	}
	index, ok := v.index()
	return Segment{Index: index, IsIndex: true}, ok
}

// index returns a whole number from 0, or a string that is one in plain decimal.
func (v value) index() (int, bool) {
	text := v.text()
	index, err := strconv.Atoi(text)
	return index, err == nil && index >= 0 && strconv.Itoa(index) == text
}

// comparand is a value that is prepared for comparison with many others.
type comparand struct {
	value
	folded   string
	asNumber number
	// contents decodes a list or an object.
	contents func() any
}

func (v value) comparand() comparand {
	c := comparand{value: v, asNumber: v.number()}
	if v.kind == kindString {
		c.folded = fold(v.text())
	} else if !v.isScalar() {
		c.contents = sync.OnceValue(func() any {
			var tree any
			decoder := json.NewDecoder(bytes.NewReader(v.raw))
			decoder.UseNumber()
			_ = decoder.Decode(&tree) // It is valid JSON.
			return tree
		})
	}
	return c
}

// sameContents compares decoded JSON: numbers by value, text exactly, and fields in any order.
func sameContents(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameContents)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameContents)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && jsonValue([]byte(a)).comparand().equals(jsonValue([]byte(b)).comparand(), Strict)
	}
	return a == b
}

// compare orders two strings without regard to case, and all else as numbers.
// It reports false if there is no order.
func (c comparand) compare(other comparand, m Mode) (order int, ordered bool) {
	if c.kind == kindString && other.kind == kindString {
		return strings.Compare(c.folded, other.folded), true
	}
	return c.asNumber.compare(other.asNumber, m)
}

// equals is "==". In Strict mode a list or an object equals one with the same
// contents. Otherwise it equals only itself: the one at the same place in a context.
func (c comparand) equals(other comparand, m Mode) bool {
	if !c.isScalar() && c.kind == other.kind {
		if m == Strict {
			return sameContents(c.contents(), other.contents())
		}
		return c.origin == "" && other.origin == "" && bytes.Equal(c.raw, other.raw) && fold(c.name()) == fold(other.name())
	}
	order, ordered := c.compare(other, m)
	return ordered && order == 0
}

// fold removes differences of case as GitHub does: by upper case, with the
// dotless i kept apart from I.
func fold(text string) string {
	return strings.Map(func(c rune) rune {
		if c == 'ı' {
			return c
		}
		return unicode.ToUpper(c)
	}, text)
}
