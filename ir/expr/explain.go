package expr

import (
	"fmt"
	"strings"

	"akm/internal/diag"
)

// missing is the error of a selection that finds nothing. why ends a sentence about v.
func missing(v value, s selector, why string) error {
	if v.altered != "" {
		why += ", and is not as its step gave it: " + v.altered
	}
	return fmt.Errorf("%.300s does not resolve: %.300s %s", v.child(s.segment, nil).name(), describe(v), why)
}

// lack says why v has no member s, and what it has.
func lack(v value, s selector) string {
	switch {
	case v.kind == kindObject:
		return fmt.Sprintf("has no field %.64q%s; it has %s", s.key, didYouMean(s.key, keys(v.raw)), fields(v))
	case v.kind == kindList && s.index < 0:
		return "is a list, so select an item with a whole number from [0], or every item with .*"
	case v.kind == kindList:
		count := 0
		for range members(v.raw) {
			count++
		}
		return "has " + counted(count, "item")
	case v.kind == kindString:
		return "is a string, which has no members; if it holds JSON, give its step an output schema, or use fromJSON()"
	}
	return fmt.Sprintf("is %s, which has no members", v.kind)
}

func keys(object []byte) (names []string) {
	for at := range members(object) {
		names = append(names, at.Key)
	}
	return names
}

func fields(v value) string { return listed(keys(v.raw)) }

// maxListed bounds the fields that one message names.
const maxListed = 20

func listed(names []string) string {
	if len(names) == 0 {
		return "no fields"
	}
	var parts []string
	for _, name := range names[:min(len(names), maxListed)] {
		parts = append(parts, fmt.Sprintf("%.64q", name))
	}
	if len(names) > maxListed {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(parts, ", ")
}

func didYouMean(word string, known []string) string {
	// The search is quadratic in the length of a word, which may come from data.
	if len(word) <= 64 {
		if name := diag.Suggest(word, known); name != "" {
			return fmt.Sprintf(" (did you mean %.64q?)", name)
		}
	}
	return ""
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// describe names a value that may be a literal.
func describe(v value) string {
	if name := v.name(); name != "" {
		return name
	}
	return "the value"
}
