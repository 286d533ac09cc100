package lowering

import (
	"cmp"

	"akm/ir"
)

// Tally counts what the lines of a harness's transcript hold. A record that is
// written again, or that a branch repeats, counts once.
type Tally struct {
	Replies int
	// Usage is counted only for a harness that prints none while it runs.
	Usage ir.Usage

	record          func(line []byte) transcriptRecord
	replied, billed map[string]bool
}

// transcriptRecord is a line, as far as it bears on a Tally.
type transcriptRecord struct {
	id    string
	reply bool
	usage ir.Usage
}

// NewTally returns an empty tally, for a store that is no Database.
func (s Store) NewTally() *Tally {
	return &Tally{record: s.record, replied: map[string]bool{}, billed: map[string]bool{}}
}

// Read takes in a whole line.
func (t *Tally) Read(line []byte) {
	r := t.record(line)
	first := func(seen map[string]bool) bool {
		known := seen[r.id]
		seen[r.id] = r.id != ""
		return !known
	}
	if r.reply && first(t.replied) {
		t.Replies++
	}
	if r.usage.Tokens() != nil && first(t.billed) {
		t.Usage = t.Usage.Add(r.usage)
	}
}

func readRecord[T any](read func(T) transcriptRecord) func([]byte) transcriptRecord {
	return func(line []byte) transcriptRecord {
		e, _ := event[T](line)
		return read(e)
	}
}

type claudeLine struct {
	Type        string
	IsSidechain bool
	Message     struct{ ID, Model string }
}

func claudeRecord(e claudeLine) transcriptRecord {
	return transcriptRecord{id: e.Message.ID, reply: e.Type == "assistant" && !e.IsSidechain && e.Message.Model != claudeOwnModel}
}

type codexLine struct {
	Type    string
	Payload struct{ Type, Role string }
}

func codexRecord(e codexLine) transcriptRecord {
	item := e.Payload
	return transcriptRecord{reply: e.Type == "response_item" && (item.Role == "assistant" || item.Type == "function_call" || item.Type == "custom_tool_call")}
}

type copilotLine struct {
	ID, Type string
	Data     struct{ Usage copilotTokens }
}

func copilotRecord(e copilotLine) transcriptRecord {
	r := transcriptRecord{id: e.ID, reply: e.Type == "assistant.message"}
	if e.Type == "session.usage_record" {
		r.usage = e.Data.Usage.usage()
	}
	return r
}

type geminiLine struct {
	ID, Type string
	Tokens   struct{ Input, Output, Cached, Total int64 }
}

func geminiRecord(e geminiLine) transcriptRecord {
	t := e.Tokens
	return transcriptRecord{e.ID, e.Type == "gemini", withCached(usage(t.Input, max(t.Output, t.Total-t.Input), 0), t.Cached)}
}

type piLine struct {
	ID      string
	Message struct{ Role, StopReason string }
}

func piRecord(e piLine) transcriptRecord {
	return transcriptRecord{id: e.ID, reply: e.Message.Role == "assistant" && cmp.Or(e.Message.StopReason, "error") != "error"}
}
