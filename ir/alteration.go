package ir

import (
	"slices"
	"strings"
)

// Change is a way in which akm alters a result.
type Change string

// The changes.
const (
	Cut      Change = "cut"
	Scrubbed Change = "scrubbed"
	NotUTF8  Change = "not_utf8"
)

// Alteration marks a part of a result that is not as its step gave it. A
// program, a route, a map or a vote never computes with such a part.
type Alteration struct {
	// Path leads to the part, by object keys and by list indexes in decimal. It is
	// empty for the whole result.
	Path   []string `json:"path,omitempty"`
	Change Change   `json:"change"`
	// Detail completes "the result ...", as in "was cut at the limit of 8 MiB".
	Detail string `json:"detail"`
}

// Within returns the alterations that touch the part of a result at path, with
// their paths taken from that part. Keys match in any case, as in an expression.
func Within(alterations []Alteration, path ...string) (found []Alteration) {
	for _, a := range alterations {
		shared := min(len(a.Path), len(path))
		if slices.EqualFunc(a.Path[:shared], path[:shared], strings.EqualFold) {
			a.Path = a.Path[shared:]
			found = append(found, a)
		}
	}
	return found
}

// Under returns the alterations of a result as those of a larger one, which has it at key.
func Under(key string, alterations []Alteration) (moved []Alteration) {
	for _, a := range alterations {
		a.Path = slices.Concat([]string{key}, a.Path)
		moved = append(moved, a)
	}
	return moved
}
