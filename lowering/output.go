package lowering

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// events yields each line of out that is a JSON object, or all of out if it is
// one. Harnesses reuse a key for values of several types, so a field that does
// not fit T is left empty.
func events[T any](out []byte) iter.Seq[T] {
	lines := bytes.Lines(out)
	if json.Valid(out) {
		lines = slices.Values([][]byte{out})
	}
	return func(yield func(T) bool) {
		for line := range lines {
			if e, ok := event[T](line); ok && !yield(e) {
				return
			}
		}
	}
}

// event reads a line, if it is a JSON object.
func event[T any](line []byte) (e T, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		return e, false
	}
	err := json.Unmarshal(line, &e)
	_, misfit := errors.AsType[*json.UnmarshalTypeError](err)
	return e, err == nil || misfit
}

var terminalCodes = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]|\r`)

// plainText returns terminal output without its colours and cursor moves.
func plainText(out []byte) string {
	return strings.ToValidUTF8(string(terminalCodes().ReplaceAll(out, nil)), "\ufffd")
}

// usage describes model calls. Harnesses write zero for what they do not know.
func usage(input, output int64, cost float64) ir.Usage {
	var u ir.Usage
	if input > 0 || output > 0 {
		u.InputTokens, u.OutputTokens = &input, &output
	}
	if cost > 0 {
		u.CostUSD = &cost
	}
	return u
}

// withCached notes how many of u's input tokens were read from the provider's cache.
func withCached(u ir.Usage, cached int64) ir.Usage {
	if cached > 0 && u.InputTokens != nil {
		u.CachedInputTokens = min(cached, *u.InputTokens)
	}
	return u
}

// busiest returns the model that wrote the most. A harness may call a small one
// on the side, for titles or routing.
func busiest[T any](models map[string]T, written func(T) int64) string {
	var best string
	var most int64
	for model, u := range models {
		if n := written(u); n > most || n == most && model < best {
			best, most = model, n
		}
	}
	return best
}

// present returns v, or nil if it is JSON's null.
func present(v ir.JSON) ir.JSON {
	if string(v) == "null" {
		return nil
	}
	return v
}

// content is a message's text, sent as a string or as a list of typed parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var parts []textPart
	err := json.Unmarshal(data, &parts)
	*c = content(joinText(parts))
	return err
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// joinText leaves out the parts that are reasoning or tool calls.
func joinText(parts []textPart) string {
	var b strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			b.WriteString(part.Text)
		}
	}
	return b.String()
}

// qualifiedModel returns provider/model, as Pi and OpenCode are asked for one.
func qualifiedModel(provider, model string) string {
	return strings.Trim(provider+"/"+model, "/")
}
