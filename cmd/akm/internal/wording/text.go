// Package wording words what the engine reports, so that the command line and
// the web page say the same thing. Of ours it imports only the types that it words.
package wording

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"akm/ir"
)

// Count counts a regular noun: "1 run", "2 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Clip cuts text to n characters.
func Clip(n int, text string) string {
	if kept := fmt.Sprintf("%.*s", n, text); kept != text {
		return kept + "…"
	}
	return text
}

// Duration rounds a duration to what a person wants to know of it.
func Duration(d time.Duration) string {
	switch {
	case d.Abs() >= time.Minute:
		return d.Round(time.Second).String()
	case d.Abs() >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Millisecond).String()
	}
}

// Minute gives a time to the minute, in the local zone.
func Minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Spending gives what is known of tokens and cost, which may be nothing.
func Spending(usage ir.Usage) string {
	var parts []string
	if tokens := usage.Tokens(); tokens != nil {
		parts = append(parts, Count(int(*tokens), "token"))
	}
	if usage.CostUSD != nil {
		parts = append(parts, Cost(usage))
	}
	return strings.Join(parts, ", ")
}

// Cost is empty if the cost is unknown.
func Cost(usage ir.Usage) string {
	if usage.CostUSD == nil {
		return ""
	}
	// A difference can be negative.
	return strings.Replace(fmt.Sprintf("$%.4f", *usage.CostUSD), "$-", "-$", 1)
}

// Text gives a string's text, nothing for null, and other values as JSON.
func Text(value ir.JSON) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// Indenting multiplies a value's size by its depth, so both are bounded.
const maxIndentedBytes, maxIndentedDepth = 1 << 20, 32

// Pretty is Text, with lists and objects indented.
func Pretty(value ir.JSON) string {
	var b bytes.Buffer
	if len(value) == 0 || len(value) > maxIndentedBytes || (value[0] != '{' && value[0] != '[') || !shallow(value) || json.Indent(&b, value, "", "  ") != nil {
		return Text(value)
	}
	return b.String()
}

func shallow(value ir.JSON) bool {
	depth, quoted := 0, false
	for i := 0; i < len(value) && depth <= maxIndentedDepth; i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth <= maxIndentedDepth
}

// ChangeSize gives the files and the lines of a change.
func ChangeSize(files, added, deleted int) string {
	if files == 0 {
		return "no file changed"
	}
	return fmt.Sprintf("%s changed, +%d -%d", Count(files, "file"), added, deleted)
}
