package lowering

import (
	"fmt"
	"unicode"

	"akm/ir"
)

// smallestContext is less than any model's context length. An endpoint that counts
// fewer tokens than this does not count the prompt at all.
const smallestContext = 500

// checkPromptArrived fails a reply to a prompt that cannot fit in the tokens
// which the model read. Ollama, for one, cuts a long prompt and answers the rest.
func (r Result) checkPromptArrived(req ir.Request) Result {
	read := r.Usage.InputTokens
	if r.Failure != "" || read == nil || *read < smallestContext {
		return r
	}
	least := fewestTokens(req.Persona) + fewestTokens(req.Prompt)
	for _, earlier := range req.History {
		least += fewestTokens(earlier.Prompt) + fewestTokens(earlier.Reply)
	}
	// The margin is for tokens that span two words, such as "don't".
	if least = least * 4 / 5; *read >= least {
		return r
	}
	return r.fail(ir.ReasonContextLength, fmt.Sprintf("the model read %d tokens of a prompt that has at least %d, so the endpoint cut it to its context length. "+
		"Raise the context length on the server (for Ollama, OLLAMA_CONTEXT_LENGTH), or send less.", *read, least))
}

// fewestTokens counts a token for each word, and more for a very long one. Spaces
// and punctuation count nothing, since a long run of them can be one token.
func fewestTokens(text string) int64 {
	const lettersPerToken, ideographWidth, firstIdeograph = 16, 4, '\u2e80'
	var tokens int64
	room := 0
	for _, c := range text {
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) && !unicode.IsMark(c) {
			room = 0
			continue
		}
		if room <= 0 {
			tokens, room = tokens+1, lettersPerToken
		}
		if c >= firstIdeograph {
			room -= ideographWidth
		} else {
			room--
		}
	}
	return tokens
}
