package lowering

import (
	"encoding/json"
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// withWholeAnswer makes one text of the answers of an agent that was woken again
// after it had answered. Any of them may be the real one, so all are kept. Where
// JSON was asked for, it is the latest that can hold some.
func (r Result) withWholeAnswer(wantJSON bool) Result {
	if len(r.answers) == 0 {
		return r
	}
	r.Text = strings.Join(r.answers, "\n\n")
	if !wantJSON {
		return r
	}
	for _, answer := range slices.Backward(r.answers) {
		end := strings.TrimSpace(answer)
		if strings.HasSuffix(end, "}") || strings.HasSuffix(end, "]") || strings.Contains(end, "```") || isJSON(end) {
			r.Text = answer
			break
		}
	}
	return r
}

func isJSON(text string) bool {
	_, err := ir.Canonicalize([]byte(text))
	return err == nil
}

const thinkOpen, thinkClose = "<think>", "</think>"

// withoutReasoning drops the thoughts that lead the reply, where a server has
// not set them apart. They hold drafts, which must not be taken for the answer.
func (r Result) withoutReasoning() Result {
	answer, found := afterReasoning(r.Text)
	if !found {
		return r
	}
	r.Text = strings.TrimLeft(answer, " \t\r\n")
	if r.Text == "" && r.Failure == "" && r.Structured == nil {
		return r.fail(ir.ReasonParseError, "the reply holds the model's reasoning, and no answer")
	}
	return r
}

// afterReasoning does not need the opening tag, since many chat templates put
// that in the prompt.
func afterReasoning(text string) (answer string, found bool) {
	opened := strings.HasPrefix(strings.TrimSpace(text), thinkOpen)
	if !opened && (!strings.Contains(text, thinkClose) || json.Valid([]byte(text))) {
		return "", false
	}
	at := closingTag(text)
	switch {
	case at >= 0 && (opened || !strings.Contains(text[:at], thinkOpen)):
		return text[at+len(thinkClose):], true
	case opened:
		_, answer, _ = strings.Cut(text, thinkClose)
		return answer, true
	default:
		return "", false
	}
}

// sentenceGoesOn is what follows a tag that is a word of a sentence.
var sentenceGoesOn = lazy.Regexp(`^(?: [a-z]|[.,;:)'])`)

// closingTag returns the offset of the first closing tag that the text does not
// merely mention, in code, in quotes or in a sentence. It is -1 if there is none.
func closingTag(text string) int {
	offset, inCode, lastFence := 0, false, strings.LastIndex(text, "```")
	for line := range strings.Lines(text) {
		before, after, found := strings.Cut(line, thinkClose)
		if strings.HasPrefix(strings.TrimSpace(before), "```") {
			inCode = !inCode && lastFence >= offset+len(line)
		}
		between := func(mark string) bool { return strings.Count(before, mark)%2 == 1 && strings.Contains(after, mark) }
		inSentence := (strings.HasSuffix(before, " ") || strings.HasSuffix(before, "'")) && sentenceGoesOn().MatchString(after)
		if found && !inCode && !between("`") && !between(`"`) && !inSentence {
			return offset + len(before)
		}
		offset += len(line)
	}
	return -1
}
