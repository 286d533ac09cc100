package harnesstest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"akm/ir"
	"akm/test/e2e"
)

// command is a stored command, and how akm is told to run it. Tools, inference
// and schema are JSON.
type command struct {
	platform, model          string
	prompt, persona, agent   string
	tools, inference, schema string
	timeoutMs                int
}

// run stores c in the sandbox and runs it. The engine needs no config.
func (c command) run(t *testing.T, s *e2e.Sandbox) outcome {
	t.Helper()
	s.Write(e2e.ConfigFile, `{"execution": {"allowedTools": ["*"]}}`)
	file := s.Write("commands/ask.md", fmt.Sprintf("---\ntools: %s\nschema: %s\nakm: {literal: true, inference: %s}\n---\n%s",
		cmp.Or(c.tools, "null"), cmp.Or(c.schema, "null"), cmp.Or(c.inference, "{}"), c.prompt))
	args := []string{"command", "run", file, "--engine", c.platform, "--model", c.model}
	if c.persona != "" {
		c.agent = s.Write("agents/persona.md", "---\ndescription: A persona\n---\n"+c.persona)
	}
	if c.agent != "" {
		args = append(args, "--agent", c.agent)
	}
	if c.timeoutMs > 0 {
		args = append(args, "--timeout-ms", strconv.Itoa(c.timeoutMs))
	}
	var o outcome
	result := s.Run(args...)
	result.Decode(&o)
	if o.OK != (result.Exit == 0) {
		t.Errorf("the exit status disagrees with the result: %s", result)
	}
	return o
}

// outcome is what `akm command run` prints.
type outcome struct {
	OK             bool
	Stdout, Stderr string
	Reason, Error  string
	Notices        []ir.Notice
	Usage          ir.Usage
}

func (o outcome) wantText(t *testing.T, text string) {
	t.Helper()
	if !o.OK || o.Stdout != text {
		t.Fatalf("want the text %q, got %+v", text, o)
	}
}

func (o outcome) wantFailure(t *testing.T, reason string) {
	t.Helper()
	if o.OK || o.Reason != reason {
		t.Fatalf("want the failure %s, got %+v", reason, o)
	}
}

func (o outcome) wantUsage(t *testing.T, input, output int64) {
	t.Helper()
	if u := o.Usage; u.InputTokens == nil || u.OutputTokens == nil || *u.InputTokens != input || *u.OutputTokens != output {
		got, _ := ir.Encode(u)
		t.Errorf("the usage is %s, want %d in and %d out", got, input, output)
	}
}

// noticed reports whether there is a notice about a field that starts so.
func (o outcome) noticed(field string) bool {
	return slices.ContainsFunc(o.Notices, func(n ir.Notice) bool { return strings.HasPrefix(n.Field, field) })
}
