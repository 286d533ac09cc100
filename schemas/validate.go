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
	if err != nil {
		return errors.New("$ is not exactly one JSON value")
	}
	lines := r.mismatches(nil, instance)
	if len(lines) == 0 {
		return nil
	}
	// The text is journaled, so it must not depend on the order of a map.
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if extra := len(lines) - maxReported; extra > 0 {
		lines = append(lines[:maxReported], fmt.Sprintf("and %d more", extra))
	}
	return errors.New(strings.Join(lines, "; "))
}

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
