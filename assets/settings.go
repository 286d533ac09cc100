package assets

import (
	"errors"
	"strconv"
	"time"

	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/ir"
)

// Setting is one field of a layer of the cascade, and where it was written.
// Its zero value is omitted. A flag has no file.
type Setting[T any] struct {
	Value opt.Value[T]
	File  string
	Line  int
}

// Settings is one layer of the cascade.
type Settings struct {
	// Agent is an agents/ ref or a native selector. "" is as null: no persona.
	Agent  Setting[string]
	Engine Setting[string]
	Model  Setting[string]
	Tools  Setting[ir.Tools]
	// Inference takes the known keys in camelCase or snake_case.
	Inference Setting[map[string]ir.JSON]
	// InferenceLines gives the lines of keys that are not on Inference's own.
	InferenceLines map[string]int
	OutputSchema   Setting[ir.JSON]
	TimeoutMs      Setting[int64]
	// Workspace and Environment come from the host: no frontmatter sets them.
	Workspace   Setting[string]
	Environment Setting[map[string]string]
}

// MaxTimeoutMs is the longest timeout that can be set.
const MaxTimeoutMs = 1<<31 - 1

var (
	durationText = lazy.Regexp(`^([0-9]+)(ms|s|m|h|d|)$`)
	unitLength   = map[string]time.Duration{
		"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
)

// ParseTimeout reads digits, alone or followed by ms, s, m, h or d, as milliseconds.
func ParseTimeout(text string) (int64, error) {
	match := durationText().FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("must be a whole number of milliseconds, or a duration such as 45s, 15m, 2h or 1d")
	}
	count, err := strconv.ParseInt(match[1], 10, 32)
	ms := count * unitLength[match[2]].Milliseconds()
	if err != nil || ms > MaxTimeoutMs {
		return 0, errors.New("must be at most 2147483647 ms, which is about 24 days")
	}
	return ms, nil
}
