package template

import "akm/internal/lazy"

const placeholder = "$ARGUMENTS"

// spelled also matches the longer names and the indexed form, which are not
// the placeholder.
var spelled = lazy.Regexp(`\$ARGUMENTS[\w\[]?`)

// Placeholders counts the placeholders in text.
func Placeholders(text string) int {
	count := 0
	for _, match := range spelled().FindAllString(text, -1) {
		if match == placeholder {
			count++
		}
	}
	return count
}

// Expand replaces every placeholder in one pass: arguments are never scanned.
func Expand(text, arguments string) string {
	return spelled().ReplaceAllStringFunc(text, func(match string) string {
		if match == placeholder {
			return arguments
		}
		return match
	})
}
