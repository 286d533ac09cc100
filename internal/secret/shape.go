package secret

import (
	"bytes"
	"slices"
	"strings"

	"akm/internal/lazy"
)

// Each alternative captures the part that is kept. All are one word long, but
// for the space after "Bearer", which unfinishedWord relies on.
var credentialShape = lazy.Regexp(`\b(?:([Bb]earer )[\w.~+/=-]{8,}` +
	`|sk-[\w-]{16,}` +
	`|(https://(?:hooks\.slack\.com/(?:services|workflows|triggers)|(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks|[\w-]+\.webhook\.office\.com)/)[\w./@-]+)`)

// Every credentialShape holds one of these, and a search for them is far cheaper.
var shapeHints = []string{"earer ", "sk-", "hook"}

// maxWord bounds how much of one word a stream holds back.
const maxWord = 8 << 10

func maskShapes(text []byte) []byte {
	if !hinted(text) {
		return text
	}
	var out []byte
	for line := range bytes.Lines(text) {
		if hinted(line) {
			line = credentialShape().ReplaceAll(line, []byte("${1}${2}"+Mask))
		}
		out = append(out, line...)
	}
	return out
}

func hinted(text []byte) bool {
	return slices.ContainsFunc(shapeHints, func(hint string) bool { return bytes.Contains(text, []byte(hint)) })
}

// unfinishedWord returns where the ending of text starts that more text could
// turn into a credentialShape, or len(text).
func unfinishedWord(text []byte) int {
	const punctuation = ".~+/=-:@"
	start := len(text)
	for ; start > 0; start-- {
		c := text[start-1]
		inWord := c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || strings.IndexByte(punctuation, c) >= 0
		if !inWord && !bytes.HasSuffix(text[:start], []byte("earer ")) {
			break
		}
		if len(text)-start == maxWord {
			return len(text)
		}
	}
	// A row of progress dots starts no credential, and should be seen as it grows.
	return len(text) - len(bytes.TrimLeft(text[start:], punctuation))
}
