package secret

import (
	"bytes"
	"slices"
	"strings"

	"akm/internal/lazy"
)

// Each alternative captures the parts that are kept. All are one word long, but
// for the space after "Bearer", which unfinishedWord relies on.
var credentialShape = lazy.Regexp(`\b(?:([Bb]earer )[\w.~+/=-]{8,}` +
	`|sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}` +
	`|xox[abprs]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+` +
	`|(https://(?:hooks\.slack\.com/(?:services|workflows|triggers)|(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks|[\w-]+\.webhook\.office\.com)/)[\w./@-]+` +
	`|(://[\w.~+%-]*:)[\w.~+%=-]+(@))`)

// Every credentialShape holds one of these, or is a URL with an "@". A search for them is far cheaper.
var shapeHints = append(strings.Fields("sk- k_live_ k_test_ ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glpat- xox AKIA AIza .eyJ hook"), "earer ")

// maxWord bounds how much of one word a stream holds back.
const maxWord = 8 << 10

func maskShapes(text []byte) []byte {
	if !hinted(text) {
		return text
	}
	var out []byte
	for line := range bytes.Lines(text) {
		if hinted(line) {
			line = credentialShape().ReplaceAll(line, []byte("${1}${2}${3}"+Mask+"${4}"))
		}
		out = append(out, line...)
	}
	return out
}

func hinted(text []byte) bool {
	return slices.ContainsFunc(shapeHints, func(hint string) bool { return bytes.Contains(text, []byte(hint)) }) ||
		bytes.Contains(text, []byte("@")) && bytes.Contains(text, []byte("://"))
}

// unfinishedWord returns where the ending of text starts that more text could
// turn into a credentialShape, or len(text).
func unfinishedWord(text []byte) int {
	const punctuation = ".~+/=-:@%"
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
