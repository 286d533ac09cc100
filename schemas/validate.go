package schemas

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"akm/internal/jsondoc"
)

// maxReported bounds the mismatches named in one error.
const maxReported = 5

// Validate returns nil if value, one JSON value, satisfies schema, which must be
// in the subset. The error is one line that gives each mismatch's path, from
// "$", and never a value.
func Validate(schema, value []byte) error {
	r, err := compile(schema)
	if err != nil {
		return err
	}
	instance, err := jsondoc.Decode(value)
	if errors.Is(err, jsondoc.ErrLossy) {
		return fmt.Errorf("$ is %w", err)
	}
	if err != nil {
		return errors.New("$ is not exactly one JSON value")
	}
	var lines []string
	var items []int
	r.check(nil, instance, func(at *place, requirement string) {
		lines = append(lines, at.String()+" "+requirement)
		items = append(items, at.item())
	})
	if len(lines) == 0 {
		return nil
	}
	// The text is journaled, so it must not depend on the order of a map.
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if extra := len(lines) - maxReported; extra > 0 {
		lines = append(lines[:maxReported], fmt.Sprintf("and %d more", extra))
	}
	if slices.Contains(items, -1) {
		items = nil
	}
	return &Mismatch{text: strings.Join(lines, "; "), Items: slices.Compact(slices.Sorted(slices.Values(items)))}
}

// Mismatch is the error of a value that does not satisfy its schema.
type Mismatch struct {
	// Items are the sorted indexes of the items at fault, if the value is a list
	// and nothing else is wrong with it.
	Items []int

	text string
}

func (m *Mismatch) Error() string { return m.text }

// maxCached keeps a long-lived worker from holding every schema it has met.
const maxCached = 256

var cache = struct {
	sync.Mutex
	compiled map[string]*rules
}{compiled: map[string]*rules{}}

func compile(schema []byte) (*rules, error) {
	cache.Lock()
	defer cache.Unlock()
	if r, ok := cache.compiled[string(schema)]; ok {
		return r, nil
	}
	r, faults := read(schema)
	if len(faults) > 0 {
		return nil, fmt.Errorf("the schema is invalid: %s", faults[0].Message)
	}
	if len(cache.compiled) >= maxCached {
		clear(cache.compiled)
	}
	cache.compiled[string(schema)] = r
	return r, nil
}
