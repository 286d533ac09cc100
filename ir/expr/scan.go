package expr

import (
	"bytes"
	"encoding/json"
	"iter"
	"unicode/utf8"
)

// The functions here find the parts of valid JSON without decoding or copying
// them. On other bytes they end, and do not panic.

// token splits off the first bracket, string or other scalar of b. It passes
// over commas and colons.
func token(b []byte) (first, rest []byte) {
	for len(b) > 0 && separates(b[0]) {
		b = b[1:]
	}
	if len(b) == 0 {
		return nil, nil
	}
	end := 1
	switch b[0] {
	case '[', ']', '{', '}':
	case '"':
		for ; end < len(b) && b[end] != '"'; end++ {
			if b[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(b))
	default:
		for end < len(b) && !separates(b[end]) && !closes(b[end:]) {
			end++
		}
	}
	return b[:end], b[end:]
}

func separates(c byte) bool    { return c <= ' ' || c == ',' || c == ':' }
func opens(token []byte) bool  { return len(token) > 0 && (token[0] == '[' || token[0] == '{') }
func closes(token []byte) bool { return len(token) == 0 || token[0] == ']' || token[0] == '}' }

// next splits off the first value of b, which is nil at the end of a list or object.
func next(b []byte) (first, rest []byte) {
	t, rest := token(b)
	if closes(t) {
		return nil, nil
	}
	start := len(b) - len(rest) - len(t)
	for depth := 1; opens(b[start:]) && depth > 0; {
		if t, rest = token(rest); opens(t) {
			depth++
		} else if closes(t) {
			depth--
		}
	}
	end := len(b) - len(rest)
	return b[start:end:end], rest
}

// members yields the items of a list or the fields of an object, in order.
func members(raw []byte) iter.Seq2[Segment, []byte] {
	return func(yield func(Segment, []byte) bool) {
		t, rest := token(raw)
		for i := 0; opens(t); i++ {
			at := Segment{Index: i, IsIndex: true}
			var member []byte
			if member, rest = next(rest); t[0] == '{' {
				at = Segment{Key: unquote(member)}
				member, rest = next(rest)
			}
			if member == nil || !yield(at, member) {
				return
			}
		}
	}
}

func unquote(raw []byte) string {
	if len(raw) >= 2 && bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : len(raw)-1])
	}
	var text string
	_ = json.Unmarshal(raw, &text) // It is a JSON string.
	return text
}

func quote(text string) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text) // Every string can be encoded.
	return b.Bytes()[:b.Len()-1]
}
