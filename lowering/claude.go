package lowering

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"akm/ir"
)

var claudeTools = dialect{
	names: map[string][]string{
		toolRead: {"Read"}, toolGlob: {"Glob"}, toolGrep: {"Grep"}, toolEdit: {"Edit"}, toolWrite: {"Write"}, toolShell: {"Bash"},
		toolFetch: {"WebFetch"}, toolSearch: {"WebSearch"}, toolTodo: {"TodoWrite"}, toolTask: {"Task"}, toolSkill: {"Skill"},
	},
	others: []string{"AskUserQuestion", "BashOutput", "KillShell", "NotebookEdit", "TaskOutput", "TaskStop"},
	mcp:    func(server, name string) string { return "mcp__" + server + strings.TrimSuffix("__"+name, "__*") },
	pattern: func(t tool) string {
		// A bracket would end the entry, and what follows would be another.
		if strings.ContainsAny(t.pattern, "()") {
			return ""
		}
		return t.pattern
	},
}

func lowerClaude(d *draft) (Invocation, error) {
	d.arg("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence")
	// Otherwise @path in the prompt pulls that file in, whatever the tools.
	d.setenv("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
	d.option("--model", take(&d.rest.Model))
	d.option("--agent", take(&d.rest.Agent))
	if persona := take(&d.rest.Persona); persona != "" {
		d.arg("--append-system-prompt-file", d.file("persona.md", persona))
	}
	d.option("--effort", d.takeEffort("low", "medium", "high", "xhigh", "max"))
	if v, ok := takeInference[float64](d, "temperature"); ok {
		d.setenv("CLAUDE_CODE_EXTRA_BODY", `{"temperature":`+strconv.FormatFloat(v, 'f', -1, 64)+`}`)
	}
	if v, ok := takeInference[int64](d, "maxTokens"); ok {
		d.setenv("CLAUDE_CODE_MAX_OUTPUT_TOKENS", strconv.FormatInt(v, 10))
	}
	if schema := d.rest.OutputSchema; isObjectSchema(schema) && fitsArgv(string(schema)) {
		d.arg("--json-schema", string(take(&d.rest.OutputSchema)))
	}
	d.option("--add-dir", d.rest.SkillDir)
	if s := d.takeTools(); s != nil {
		restrictClaude(d, s)
	}
	return d.run(d.takeGuardedPrompt("/"))
}

func restrictClaude(d *draft, s *selection) {
	list := func(rules []rule) string {
		entries := make([]string, len(rules))
		for i, r := range rules {
			entries[i] = strings.TrimSuffix(r.name+"("+r.pattern+")", "()")
		}
		return strings.Join(entries, ",")
	}
	allow, deny := d.translate(s, claudeTools)
	// To --tools, this word means all of them.
	allow = slices.DeleteFunc(allow, func(r rule) bool { return strings.EqualFold(r.name, "default") })
	if s.exact {
		names := ruleNames(allow)
		builtIn := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, "mcp__") })
		// --tools offers them, --allowedTools lets them run, and dontAsk refuses the rest.
		d.arg("--tools", strings.Join(builtIn, ","), "--permission-mode", "dontAsk")
		d.option("--allowedTools", list(allow))
		if len(builtIn) == len(names) {
			d.arg("--strict-mcp-config")
		}
	} else {
		d.option("--allowedTools", list(allow))
	}
	d.option("--disallowedTools", list(deny))
}

type claudeEvent struct {
	Type           string  `json:"type"`
	Subtype        string  `json:"subtype"`
	IsError        bool    `json:"is_error"`
	APIErrorStatus int     `json:"api_error_status"`
	StopReason     string  `json:"stop_reason"`
	Result         string  `json:"result"`
	Structured     ir.JSON `json:"structured_output"`
	Errors         []string
	Cost           float64 `json:"total_cost_usd"`
	// Usage is the main agent's. ModelUsage takes in its subagents too.
	Usage struct {
		Input      int64 `json:"input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		Output     int64 `json:"output_tokens"`
	}
	ModelUsage map[string]claudeModelUsage
	Message    struct{ Model string }
	Subagent   string `json:"parent_tool_use_id"`
	RateLimit  struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`
}

type claudeModelUsage struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64
}

func (e claudeEvent) usage() ir.Usage {
	if len(e.ModelUsage) == 0 {
		return usage(e.Usage.Input+e.Usage.CacheRead+e.Usage.CacheWrite, e.Usage.Output, e.Cost)
	}
	var input, output int64
	for _, u := range e.ModelUsage {
		input += u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
		output += u.OutputTokens
	}
	return usage(input, output, e.Cost)
}

func parseClaude(c Capture) Result {
	var r Result
	var end claudeEvent
	var resetAt time.Time
	for e := range events[claudeEvent](c.Stdout) {
		switch {
		case e.Type == "result":
			end = e
		case e.Type == "assistant" && e.Subagent == "" && e.Message.Model != "<synthetic>":
			r.Model = e.Message.Model
		case e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0:
			resetAt = time.Unix(e.RateLimit.ResetsAt, 0)
		}
	}
	if end.Type == "" {
		return r.unfinished(c)
	}
	r.Usage = end.usage()
	r.Model = cmp.Or(r.Model, busiest(end.ModelUsage, func(u claudeModelUsage) int64 { return u.OutputTokens }))
	switch {
	case end.StopReason == "refusal":
		return r.filtered()
	case strings.HasPrefix(end.Subtype, "error"):
		detail := end.Subtype + ": " + strings.Join(end.Errors, "; ")
		return r.fail(wordedReason(detail, ir.ReasonNonZeroExit), strings.TrimSuffix(detail, ": "))
	case end.IsError:
		if r = r.providerFailure(end.APIErrorStatus, end.Result); r.Failure == ir.ReasonRateLimit {
			r.ResetAt = resetAt
		}
		return r
	}
	r.Text, r.Structured = end.Result, present(end.Structured)
	if end.StopReason == "max_tokens" {
		return r.truncated()
	}
	return r
}
