package lowering

import (
	"bytes"
	"strconv"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// codexLogFilter adds to stderr the two things that its events lack: each model
// call's tokens, and a command that its sandbox stopped.
const codexLogFilter = "error,codex_sandboxing::violation=warn,codex_otel.trace_safe[{input_token_count}]=info"

var (
	codexCount        = lazy.Regexp(`\b(input|output|cached)_token_count=(\d+)`)
	codexPatchRefused = lazy.Regexp(`(?m)^\S+ +ERROR codex_\S+ .*(patch rejected: writing|file change approval is not supported)`)
	codexShellRefused = lazy.Regexp(`(?m)^\S+ +ERROR codex_\S+ .*command execution approval is not supported`)
	// Codex guesses at a violation from a failed command's output, so only the sandbox's own messages
	// count.
	codexWriteStopped = lazy.Regexp(`(?m)^\S+ +WARN codex_sandboxing::violation: .*reason=(read_only_file_system|operation_not_permitted)`)
)

type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Item          struct {
		Type, Text, Status, Message  string
		Command, Query, Server, Tool string
		Output                       string `json:"aggregated_output"`
		Arguments                    ir.JSON
		Changes                      []struct{ Path, Kind string }
	}
	Error struct{ Message string }
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

// parseCodex ignores "error" events and items, which also carry retries and warnings.
func parseCodex(c Capture) Result {
	var r Result
	completed, wrote := false, false
	for e := range events[codexEvent](c.Stdout) {
		switch {
		case e.Type == "item.completed" && e.Item.Type == "agent_message" && strings.TrimSpace(e.Item.Text) != "":
			r.Text = e.Item.Text
		case e.Item.Type == "file_change":
			r.called, wrote = appendNew(r.called, toolEdit), wrote || e.Item.Status == "completed"
		case e.Item.Type == "command_execution":
			r.called = appendNew(r.called, toolShell)
		case e.Item.Type == "mcp_tool_call":
			r.called = appendNew(r.called, "mcp__"+e.Item.Server+"__"+e.Item.Tool)
		case e.Type == "turn.completed":
			r.Usage, completed = r.Usage.Add(withCached(usage(e.Usage.Input, e.Usage.Output, 0), e.Usage.Cached)), true
		case e.Type == "turn.failed":
			if _, reason, cut := strings.Cut(e.Error.Message, "Incomplete response returned, reason: "); cut && r.finished(reason).Failure != "" {
				return r.finished(reason)
			}
			return r.providerFailure(0, e.Error.Message)
		}
	}
	if !completed {
		return r.unfinished(c)
	}
	// If it changed a file, the user has configured its sandbox, so the refusal was intended.
	if codexPatchRefused().Match(c.Stderr) || codexWriteStopped().Match(c.Stderr) {
		r.refused = append(r.refused, refusal{toolWrite, wrote})
	}
	if codexShellRefused().Match(c.Stderr) {
		r.refused = append(r.refused, refusal{toolShell, wrote})
	}
	if len(r.refused) > 0 {
		r.called = appendNew(r.called, toolShell) // It reads files through its shell.
	}
	return r.unlessEmpty()
}

func followCodex() follower {
	return func(p *Progress, line []byte, stderr bool) bool {
		if !stderr {
			if e, ok := event[codexEvent](line); ok {
				p.name(e.Thread)
				p.settle(e.Type == "turn.completed" || e.Type == "turn.failed")
			}
			return true
		}
		if !bytes.Contains(line, []byte(" INFO codex_otel.trace_safe: ")) {
			return true
		}
		counts := map[string]int64{}
		for _, m := range codexCount().FindAllSubmatch(line, -1) {
			counts[string(m[1])], _ = strconv.ParseInt(string(m[2]), 10, 64)
		}
		p.Usage = p.Usage.Add(withCached(usage(counts["input"], counts["output"], 0), counts["cached"]))
		return false
	}
}

func narrateCodex(t *Transcript, e codexEvent) {
	switch item := e.Item; e.Type + " " + item.Type {
	case "item.completed agent_message":
		t.say(item.Text)
	case "item.started command_execution":
		t.callOn("shell", item.Command)
	case "item.completed command_execution":
		t.result(item.Output, item.Status != "completed")
	case "item.completed file_change":
		for _, change := range item.Changes {
			t.callOn(change.Kind, change.Path)
		}
		t.result("", item.Status != "completed")
	case "item.started mcp_tool_call":
		t.call(item.Server+"."+item.Tool, item.Arguments)
	case "item.completed web_search":
		t.callOn(item.Type, item.Query)
	case "item.completed error":
		t.problem(item.Message)
	case "error ":
		t.problem(e.Message)
	}
}
