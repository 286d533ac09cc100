package execute

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// endingValue returns the JSON value that ends text, if one does, and how many
// different values of its kind come before it. An object or an array may end a
// sentence. Any other value must have the last line to itself, since "I doubt
// that this is true" does not say true.
func endingValue(text string) (value string, rivals int) {
	text = strings.TrimSpace(text)
	values, end, open := bracketedValues(text)
	if open {
		return "", 0
	}
	if len(values) == 0 || strings.Trim(text[end:], "`.") != "" {
		values = nil
		for line := range strings.Lines(text) {
			if value = strings.TrimSpace(line); json.Valid([]byte(value)) {
				values = append(values, value)
			}
		}
		if !json.Valid([]byte(value)) {
			return "", 0
		}
	}
	value = values[len(values)-1]
	bracketed := value[0] == '{' || value[0] == '['
	for _, earlier := range values {
		if earlier != value && (earlier[0] == value[0] || !bracketed) {
			rivals++
		}
	}
	return value, rivals
}

// bracketedValues returns the objects and arrays that stand in prose, and where the
// last one ends. Open means that text ends within a bracket. What lies within
// brackets that are not JSON is passed over, since it may be a piece of a damaged value.
func bracketedValues(text string) (values []string, end int, open bool) {
	// No value starts before next, which keeps the scan linear.
	depth, next := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '}', ']':
			if depth == 0 {
				// It closes something that seemed to be closed, so those values were pieces.
				end = 0
			}
			depth = max(0, depth-1)
		case '{', '[':
			if depth > 0 || i < next || continuesCode(text[:i]) {
				depth++
				continue
			}
			var value json.RawMessage
			err := json.NewDecoder(strings.NewReader(text[i:])).Decode(&value)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				depth, next = 1, i+int(syntax.Offset)
				continue
			} else if err != nil {
				return nil, 0, true
			}
			values, end = append(values, string(value)), i+len(value)
			i = end - 1
		}
	}
	return values, end, depth > 0
}

// continuesCode reports whether a bracket after text is an index, as in items[0], or
// the value of a member.
func continuesCode(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return last < utf8.RuneSelf && (unicode.IsLetter(last) || unicode.IsDigit(last)) || strings.HasSuffix(strings.TrimRight(text, " \t\r\n"), `":`)
}
