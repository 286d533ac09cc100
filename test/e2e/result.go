package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/internal/jsondoc"
)

// Result is what a command left behind.
type Result struct {
	Stdout, Stderr string
	// Exit is the exit status, or minus the signal that killed the process.
	Exit int

	tb   testing.TB
	args []string
}

// Result wraps output that came some other way than from a command's stdout.
func (s *Sandbox) Result(output string) Result { return Result{Stdout: output, tb: s.tb} }

func (r Result) String() string {
	return fmt.Sprintf("akm %s: exit %d\nstdout: %s\nstderr: %s", strings.Join(r.args, " "), r.Exit, r.Stdout, r.Stderr)
}

// WantExit ends the test unless the command exited with status.
func (r Result) WantExit(status int) Result {
	r.tb.Helper()
	if r.Exit != status {
		r.tb.Fatalf("want exit %d from %s", status, r)
	}
	return r
}

// WantError ends the test unless the command failed with code, its exit status and an empty stdout.
func (r Result) WantError(code diag.Code) Result {
	r.tb.Helper()
	if got, _ := lookup(r.Stderr, "code"); got != string(code) || r.Stdout != "" {
		r.tb.Fatalf("want only the error %s from %s", code, r)
	}
	return r.WantExit(code.Exit())
}

// Decode reads stdout, which must be one JSON document, into v.
func (r Result) Decode(v any) {
	r.tb.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), v); err != nil {
		r.tb.Fatalf("%v in %s", err, r)
	}
}

// Get returns the value at a path in stdout's JSON: a string's text, or compact
// JSON. A path is dotted, as in "runs.0.id". "#" is a length, and "name=x" picks
// the first item whose name is x. "." is the whole document.
func (r Result) Get(path string) string {
	r.tb.Helper()
	value, err := lookup(r.Stdout, path)
	if err != nil {
		r.tb.Fatalf("%v in %s", err, r)
	}
	return value
}

// Want fails the test unless Get(path) is value.
func (r Result) Want(path, value string) Result {
	r.tb.Helper()
	if got := r.Get(path); got != value {
		r.tb.Errorf("%s is %q, want %q, in %s", path, got, value, r)
	}
	return r
}

// lookup finds a path in a JSON document, which may follow lines of warnings.
func lookup(output, path string) (string, error) {
	n, _ := jsondoc.Parse("", []byte(output))
	if start := strings.LastIndex(output, "\n{"); n == nil && start >= 0 {
		n, _ = jsondoc.Parse("", []byte(output[start:]))
	}
	if n == nil {
		return "", errNotJSON
	}
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return r == '.' }) {
		if n = descend(n, step); n == nil {
			return "", fmt.Errorf("nothing at %q of %s", step, path)
		}
	}
	if n.Is(jsondoc.String) {
		return n.Text, nil
	}
	return string(n.JSON()), nil
}

var errNotJSON = errors.New("the output is not JSON")

func descend(n *jsondoc.Node, step string) *jsondoc.Node {
	if step == "#" && (n.Is(jsondoc.Array) || n.Is(jsondoc.Object)) {
		return &jsondoc.Node{Kind: jsondoc.Number, Text: strconv.Itoa(len(n.Children))}
	}
	if !n.Is(jsondoc.Array) {
		return n.Get(step)
	}
	key, value, _ := strings.Cut(step, "=")
	for i, item := range n.Children {
		if member := item.Get(key); step == strconv.Itoa(i) || member != nil && member.Text == value {
			return item
		}
	}
	return nil
}
