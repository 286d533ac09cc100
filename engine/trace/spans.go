package trace

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/oklog/ulid/v2"

	"akm/engine/internal/machine"
	"akm/ir"
)

// The kinds of span, and the status of one that failed, as OTLP numbers them.
const (
	kindInternal = 1
	kindClient   = 3
	statusError  = 2
)

type span struct {
	TraceID    string     `json:"traceId"`
	ID         string     `json:"spanId"`
	Parent     string     `json:"parentSpanId,omitempty"`
	Name       string     `json:"name"`
	Kind       int        `json:"kind"`
	Start      int64      `json:"startTimeUnixNano,string"`
	End        int64      `json:"endTimeUnixNano,string"`
	Attributes attributes `json:"attributes"`
	Status     struct {
		Code    int    `json:"code,omitempty"`
		Message string `json:"message,omitempty"`
	} `json:"status,omitzero"`
}

func (s *span) fail(reason string) {
	s.Status.Code, s.Status.Message = statusError, reason
	s.Attributes.text("error.type", reason)
}

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

// value has one of its fields.
type value struct {
	String string   `json:"stringValue,omitempty"`
	Int    string   `json:"intValue,omitempty"`
	Double *float64 `json:"doubleValue,omitempty"`
}

// attributes leave out a value that is empty or unknown.
type attributes []attribute

func (a *attributes) text(key, text string) {
	if text != "" {
		*a = append(*a, attribute{key, value{String: text}})
	}
}

func (a *attributes) count(key string, n *int64) {
	if n != nil {
		*a = append(*a, attribute{key, value{Int: strconv.FormatInt(*n, 10)}})
	}
}

// leg is a run from its start, or from a resume, to the next stop that is not a wait.
// The first leg's span is the root of the trace, and the parent of those of later legs.
type leg struct {
	*machine.State
	traceID string
	// number counts from 0. The times are in milliseconds.
	number     int
	start, end int64
}

func endsLeg(stop *machine.RunStopped) bool { return stop != nil && !stop.Cause.IsWait() }

// spansOf returns those of the leg that the run has just ended, if it has.
func spansOf(s *machine.State) []span {
	if !endsLeg(s.Stopped) {
		return nil
	}
	l := leg{State: s, traceID: ir.Hash([]byte(s.ID))[:32], start: s.CreatedAt, end: s.UpdatedAt}
	if id, err := ulid.Parse(s.ID); err == nil {
		l.traceID = hex.EncodeToString(id[:])
	}
	for i, epoch := range s.Epochs[:len(s.Epochs)-1] {
		if endsLeg(epoch.Stopped) {
			l.number, l.start = l.number+1, s.Epochs[i+1].StartedAt
		}
	}
	spans := []span{l.ofRun()}
	// The parent is the nearest step around that has a span in this leg.
	ids := map[string]string{}
	parentOf := func(st *machine.Step) string {
		for ; st != nil; st = st.Owner() {
			if id := ids[st.Path]; id != "" {
				return id
			}
		}
		return spans[0].ID
	}
	for st := range s.All() {
		if st.StartedAt != 0 && st.Status != machine.Skipped && (st.Status == machine.Pending || st.FinishedAt >= l.start) {
			step := l.ofStep(st, parentOf(st))
			spans, ids[st.Path] = append(spans, step), step.ID
		}
	}
	for _, a := range s.Attempts {
		if a.ScheduledAt >= l.start && !a.Unstarted && a.Worker != nil {
			spans = append(spans, l.ofAttempt(a, parentOf(a.Unit.Step)))
		}
	}
	return spans
}

func (l leg) spanID(leg int, name string) string {
	return ir.Hash(fmt.Appendf(nil, "%s %d %s", l.ID, leg, name))[:16]
}

// span keeps the times within the leg. id is unique in the leg.
func (l leg) span(id, name, parent string, start, end int64) span {
	start = min(max(start, l.start), l.end)
	s := span{TraceID: l.traceID, ID: l.spanID(l.number, id), Parent: parent, Name: name, Kind: kindInternal, Start: start * 1e6, End: min(max(start, end), l.end) * 1e6}
	s.Attributes.text("akm.run.id", l.ID)
	return s
}

func (l leg) ofRun() span {
	s := l.span("run", "invoke_workflow "+l.Plan.Ref, "", l.start, l.end)
	if l.number > 0 {
		s.Parent = l.spanID(0, "run")
	}
	s.Attributes.text("gen_ai.operation.name", "invoke_workflow")
	s.Attributes.text("gen_ai.workflow.name", l.Plan.Ref)
	s.Attributes.text("akm.run.kind", string(l.Plan.Kind))
	s.Attributes.text("akm.run.trigger", l.Origin.Trigger)
	s.Attributes.text("akm.run.status", string(l.Status))
	if l.Parent != nil {
		s.Attributes.text("akm.run.parent", l.Parent.Run)
	}
	if l.Status != machine.Completed && l.Stopped.Cause != machine.MaxSteps {
		s.fail(cmp.Or(string(l.Stopped.Cause), string(l.Status)))
	}
	return s
}

func (l leg) ofStep(st *machine.Step, parent string) span {
	end := st.FinishedAt
	if st.Status == machine.Pending {
		end = l.end
	}
	s := l.span("step "+st.Path, st.Spec.ID, parent, st.StartedAt, end)
	s.Attributes.text("akm.step.path", st.Path)
	s.Attributes.text("akm.step.kind", string(st.Spec.Kind()))
	s.Attributes.text("akm.step.status", string(st.Status))
	if st.Status == machine.Failed || st.Status == machine.Blocked {
		s.fail(cmp.Or(string(st.Result.Reason), string(st.Status)))
	}
	return s
}

// providers has the conventions' name for each platform that speaks one provider's API.
var providers = map[string]string{ir.PlatformLLM: "openai", "claude": "anthropic", "codex": "openai", "gemini": "gcp.gemini"}

func (l leg) ofAttempt(a *machine.Attempt, parent string) span {
	ended := cmp.Or(a.Ended, &machine.AttemptEnded{Failure: "lost"})
	s := l.span(fmt.Sprint("attempt ", a.Number), "exec", parent, cmp.Or(ended.StartedAt, a.ClaimedAt), cmp.Or(ended.EndedAt, a.ClosedAt))
	s.Attributes.text("akm.step.path", a.Unit.Step.Path)
	s.Attributes.count("akm.attempt", new(int64(a.Number)))
	if ended.Failure != "" {
		s.fail(string(ended.Failure))
	}
	request := a.Spec().Request
	engine := request.Engine
	if engine == nil {
		if ended.ExitCode != nil {
			s.Attributes.count("process.exit.code", new(int64(*ended.ExitCode)))
		}
		return s
	}
	operation, subject := "invoke_agent", engine.Name
	if engine.Platform == ir.PlatformLLM {
		operation, subject = "chat", cmp.Or(request.Model, subject)
	} else {
		s.Attributes.text("gen_ai.agent.name", engine.Name)
	}
	s.Name, s.Kind = operation+" "+subject, kindClient
	s.Attributes.text("gen_ai.operation.name", operation)
	s.Attributes.text("gen_ai.provider.name", cmp.Or(engine.Provider, providers[engine.Platform], engine.Platform))
	s.Attributes.text("gen_ai.request.model", request.Model)
	s.Attributes.text("gen_ai.response.model", ended.Model)
	s.Attributes.count("gen_ai.usage.input_tokens", a.Usage.InputTokens)
	s.Attributes.count("gen_ai.usage.output_tokens", a.Usage.OutputTokens)
	s.Attributes.text("akm.engine", engine.Name)
	if a.Usage.CostUSD != nil {
		s.Attributes = append(s.Attributes, attribute{"akm.cost_usd", value{Double: a.Usage.CostUSD}})
	}
	return s
}
