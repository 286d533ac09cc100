package lowering

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"akm/ir"
)

type claudeEvent struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Message       claudeMessage
	Subagent      string `json:"parent_tool_use_id"`
	// IsSynthetic marks a user's message that Claude Code wrote, to have the model go on.
	IsSynthetic bool
	ToolResults []struct {
		ID        string
		RefusedBy string `json:"refused_by"`
		CallEnded string `json:"call_ended"`
	} `json:"tool_result_meta"`
	// Event is the provider's own, in a stream_event.
	Event struct {
		Type    string
		Message claudeMessage
		Usage   claudeUsage
	}
	Tasks []struct {
		Type string `json:"task_type"`
	}
	RateLimit struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	// The rest is a result's.
	IsError        bool    `json:"is_error"`
	APIError       string  `json:"api_error"`
	APIErrorStatus int     `json:"api_error_status"`
	StopReason     string  `json:"stop_reason"`
	Result         string  `json:"result"`
	Structured     ir.JSON `json:"structured_output"`
	Errors         []string
	Denials        []struct {
		Tool string `json:"tool_name"`
		ID   string `json:"tool_use_id"`
	} `json:"permission_denials"`
	Cost float64 `json:"total_cost_usd"`
	// Usage is the main agent's. ModelUsage takes in its subagents, and the earlier results
	// of its conversation, even those of another process. Added leaves those out.
	Usage      claudeUsage
	ModelUsage map[string]claudeModelUsage
	Added      map[string]claudeModelUsage `json:"model_usage_since_last_result"`
}

// claudeMessage comes once for each of its blocks, with the usage at its start.
type claudeMessage struct {
	ID, Model string
	Usage     claudeUsage
	Content   []struct {
		Type, Text, ID, Name string
		Input                ir.JSON
		Content              content
		IsError              bool `json:"is_error"`
	}
}

// claudeOwnModel is the model of a message that Claude Code made up, to report an error.
const claudeOwnModel = "<synthetic>"

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) usage(cost float64) ir.Usage {
	return withCached(usage(u.Input+u.CacheRead+u.CacheWrite, u.Output, cost), u.CacheRead)
}

type claudeModelUsage struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64
	CostUSD                                                                   float64
}

func (u claudeModelUsage) usage(cost float64) ir.Usage {
	return claudeUsage{u.InputTokens, u.CacheCreationInputTokens, u.CacheReadInputTokens, u.OutputTokens}.usage(cost)
}

func (e claudeEvent) usage() ir.Usage {
	if len(e.ModelUsage) == 0 {
		return e.Usage.usage(e.Cost)
	}
	var total ir.Usage
	for _, u := range e.ModelUsage {
		total = total.Add(u.usage(0))
	}
	return total.Add(usage(0, 0, e.Cost))
}

// claudeMeter counts each message once, however many events repeat its usage.
type claudeMeter struct {
	// settled is the part of total that results have confirmed.
	total, settled ir.Usage
	counted        map[string]claudeUsage
	// streaming is the id of the message under way, by subagent.
	streaming map[string]string
}

func newClaudeMeter() *claudeMeter {
	return &claudeMeter{counted: map[string]claudeUsage{}, streaming: map[string]string{}}
}

func (m *claudeMeter) read(e claudeEvent) {
	switch {
	case e.Type == "assistant":
		m.raise(e.Message.ID, e.Message.Usage)
	case e.Event.Type == "message_start":
		m.streaming[e.Subagent] = e.Event.Message.ID
		m.raise(e.Event.Message.ID, e.Event.Message.Usage)
	case e.Event.Type == "message_delta":
		m.raise(m.streaming[e.Subagent], e.Event.Usage)
	case e.Type == "result" && e.Added != nil:
		for _, model := range slices.Sorted(maps.Keys(e.Added)) {
			m.settled = m.settled.Add(e.Added[model].usage(e.Added[model].CostUSD))
		}
		m.total = cmp.Or(m.settled, m.total)
	case e.Type == "result" && e.usage() != ir.Usage{}:
		m.total = e.usage()
	}
}

func (m *claudeMeter) raise(id string, u claudeUsage) {
	was := m.counted[id]
	now := claudeUsage{max(u.Input, was.Input), max(u.CacheWrite, was.CacheWrite), max(u.CacheRead, was.CacheRead), max(u.Output, was.Output)}
	if id != "" {
		m.counted[id] = now
	}
	if now != was {
		m.total = m.total.Add(claudeUsage{now.Input - was.Input, now.CacheWrite - was.CacheWrite, now.CacheRead - was.CacheRead, now.Output - was.Output}.usage(0))
	}
}

func followClaude() follower {
	meter := newClaudeMeter()
	var answered, commands, subagents bool
	return func(p *Progress, line []byte, stderr bool) bool {
		e, ok := event[claudeEvent](line)
		if !ok || stderr {
			return true
		}
		meter.read(e)
		switch {
		case e.Type == "result":
			answered = true
		case e.Type == "assistant", e.Type == "stream_event", e.Subtype == "status", e.Subtype == "init", e.Subtype == "api_retry":
			answered = answered && e.Subagent != ""
		case e.Subtype == "background_tasks_changed":
			commands, subagents = false, false
			for _, task := range e.Tasks {
				commands, subagents = true, subagents || strings.Contains(task.Type, "agent")
			}
		}
		if p.Usage = meter.total; e.Subtype == "init" {
			p.name(e.Session)
		}
		if p.settle(answered && !subagents); p.Grace > 0 && commands {
			p.Grace = commandGrace
		}
		// The assistant events have all that these do, in one piece.
		return !strings.HasPrefix(e.Event.Type, "content_block_")
	}
}

// claudeAnswers gathers the texts with which the main agent ended a turn. A result
// has only the last block of the last message.
type claudeAnswers struct {
	ended []string
	// text is that of the message id, and cut what it continues.
	id, text, cut string
	calls         bool
	// latest is the last text of any message.
	latest string
}

func (a *claudeAnswers) add(m claudeMessage) {
	if m.ID != a.id || m.ID == "" {
		a.id, a.text, a.calls = m.ID, "", false
	}
	for _, block := range m.Content {
		a.text += block.Text
		if block.Type == "tool_use" {
			a.calls, a.cut = true, ""
		}
	}
	a.latest = cmp.Or(a.text, a.latest)
}

// prompted takes in a message that Claude Code sent to a model that had stopped.
func (a *claudeAnswers) prompted(m claudeMessage) {
	if len(m.Content) > 0 && strings.HasPrefix(m.Content[0].Text, "Output token limit hit") && !a.calls {
		a.cut, a.text = a.cut+a.text, ""
		return
	}
	a.end("")
}

func (a *claudeAnswers) end(result string) {
	if a.calls || !strings.Contains(a.text, strings.TrimSpace(result)) {
		a.text = result
	}
	if text := strings.TrimSpace(a.cut + a.text); text != "" && !slices.Contains(a.ended, text) {
		a.ended = append(a.ended, text)
	}
	a.text, a.cut = "", ""
}

func parseClaude(c Capture) Result {
	var r Result
	var end claudeEvent
	var resetAt time.Time
	var answers claudeAnswers
	meter, tools, ruled := newClaudeMeter(), map[string]string{}, map[string]bool{}
	for e := range events[claudeEvent](c.Stdout) {
		meter.read(e)
		for _, block := range e.Message.Content {
			if block.Type == "tool_use" {
				tools[block.ID], r.called = block.Name, appendNew(r.called, block.Name)
			}
		}
		for _, call := range e.ToolResults {
			ruled[call.ID] = call.RefusedBy == "rule" || call.RefusedBy == "hook"
			if name, known := claudeTools.commonName(tools[call.ID]); known && call.CallEnded == "target_unavailable" {
				r.refused = append(r.refused, refusal{name, true})
			}
		}
		switch {
		case e.Type == "result":
			if end = e; !e.IsError {
				answers.end(e.Result)
			}
			if present(e.Structured) != nil {
				r.Structured = e.Structured
			}
			for _, denial := range e.Denials {
				r.refused = append(r.refused, refusal{denial.Tool, ruled[denial.ID]})
			}
		case e.Subagent != "":
		case e.Type == "assistant" && e.Message.Model != claudeOwnModel:
			r.Model, end.Type = e.Message.Model, ""
			answers.add(e.Message)
		case e.Type == "user" && e.IsSynthetic:
			answers.prompted(e.Message)
		case e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0:
			resetAt = time.Unix(e.RateLimit.ResetsAt, 0)
		}
	}
	answers.end("")
	r.Usage, r.Text, r.answers = meter.total, answers.latest, answers.ended
	if end.Type == "" {
		return r.unfinished(c)
	}
	r.Model = cmp.Or(r.Model, busiest(end.ModelUsage, func(u claudeModelUsage) int64 { return u.OutputTokens }))
	if r = end.judge(r); r.Failure == ir.ReasonRateLimit {
		r.ResetAt = resetAt
	}
	return r
}

// judge goes by the last result.
func (e claudeEvent) judge(r Result) Result {
	switch {
	case e.StopReason == "refusal":
		return r.filtered()
	case e.APIError == "max_output_tokens":
		return r.fail(ir.ReasonTruncated, cmp.Or(e.Result, r.truncated().Detail))
	case strings.HasPrefix(e.Subtype, "error"):
		detail := strings.Join(append([]string{e.Subtype}, e.Errors...), ": ")
		return r.fail(exitReason(strings.Join(e.Errors, "\n")), detail)
	case e.IsError:
		return r.providerFailure(e.APIErrorStatus, e.Result)
	case len(r.answers) == 0:
		return r.finished(e.stop()).unlessEmpty()
	default:
		return r.finished(e.stop())
	}
}

// stop is why the model stopped. A call is a proper end: of the tool that takes
// structured output, or of one after which a hook ends the turn.
func (e claudeEvent) stop() string {
	if e.StopReason == "tool_use" {
		return ""
	}
	return e.StopReason
}

func narrateClaude(t *Transcript, e claudeEvent) {
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "tool_use":
			t.call(block.Name, block.Input)
		case block.Type == "tool_result":
			t.result(string(block.Content), block.IsError)
		case e.Type == "assistant" && e.Subagent == "" && e.Message.Model != claudeOwnModel:
			t.say(block.Text)
		case e.Type == "assistant" && e.Subagent != "":
			t.result(block.Text, false)
		case e.IsSynthetic:
			t.problem(block.Text)
		}
	}
	switch {
	case e.Subtype == "api_retry":
		t.problem("the model call failed, and is tried again")
	case e.Type == "result" && e.IsError:
		t.problem(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
	}
}
