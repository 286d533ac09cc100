package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"akm/internal/lazy"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// Set is an immutable set of exact values to scrub. The zero Set is empty.
type Set struct {
	forms [][]byte
}

// With returns s and the given values, each also without surrounding space and
// as JSON encoders write it. Blank values are left out.
func (s Set) With(values ...string) Set {
	forms := slices.Clip(s.forms)
	for _, value := range values {
		for _, form := range spellings(strings.TrimSpace(value)) {
			forms = append(forms, []byte(form))
		}
	}
	return Set{forms}
}

func spellings(value string) []string {
	if value == "" {
		return nil
	}
	if !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&`, r) }) {
		return []string{value}
	}
	escaped := escape(value, false)
	forms := []string{
		value, escaped, escape(value, true), escapeNonASCII(escaped), strings.ReplaceAll(escaped, "/", `\/`),
		// A harness's event stream holds a tool's JSON output inside a JSON string.
		escape(escaped, false),
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

func escape(value string, html bool) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(html)
	_ = enc.Encode(value) // A string always encodes.
	return b.String()[1 : b.Len()-len("\"\n")]
}

func escapeNonASCII(value string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < utf8.RuneSelf {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// In reports whether text holds a secret.
func (s Set) In(text []byte) bool {
	return slices.ContainsFunc(s.forms, func(form []byte) bool { return bytes.Contains(text, form) })
}

// Scrub masks every secret in text. Secrets that overlap share one mask.
func (s Set) Scrub(text string) string {
	if len(s.forms) == 0 {
		return text
	}
	out, _ := s.mask(nil, []byte(text), 0, len(text))
	return string(out)
}

// ScrubCut is Scrub for a text whose rest was cut off. It also drops an ending
// that may be the first part of a secret.
func (s Set) ScrubCut(text []byte) string {
	out, _ := s.mask(nil, text, 0, s.undecided(text))
	return string(out)
}

// ScrubDiagnostic is Scrub, and also masks what is shaped like a credential.
func (s Set) ScrubDiagnostic(text string) string {
	return string(maskShapes([]byte(s.Scrub(text))))
}

var jsonScalar = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// ScrubJSON masks the secrets in the strings, keys and numbers of a valid JSON
// text, which stays valid: a number that holds a secret becomes a string.
func (s Set) ScrubJSON(data []byte) []byte {
	if !s.In(data) {
		return data
	}
	return jsonScalar().ReplaceAllFunc(data, func(scalar []byte) []byte {
		var text string
		if json.Unmarshal(scalar, &text) != nil {
			text = string(scalar)
		}
		if clean := s.Scrub(text); clean != text {
			return []byte(`"` + escape(clean, false) + `"`)
		}
		return scalar
	})
}

// mask appends text[done:cut] to out, with a mask for each secret that starts
// before cut. An earlier mask stands for text[:done]. It also returns how much
// of text is now accounted for, which passes cut if a secret does.
func (s Set) mask(out, text []byte, done, cut int) ([]byte, int) {
	type span struct{ start, end int }
	var spans []span
	for _, form := range s.forms {
		for from := 0; from < cut; from++ {
			at := bytes.Index(text[from:], form)
			if from += at; at < 0 || from >= cut {
				break
			}
			spans = append(spans, span{from, from + len(form)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, found := range spans {
		if found.start >= done {
			out = append(append(out, text[done:found.start]...), Mask...)
		}
		done = max(done, found.end)
	}
	if done < cut {
		return append(out, text[done:cut]...), cut
	}
	return out, done
}

// undecided returns where the longest ending of text starts that more text could
// turn into a secret, or len(text).
func (s Set) undecided(text []byte) int {
	first := len(text)
	for _, form := range s.forms {
		for at := max(0, len(text)-len(form)+1); at < first; at++ {
			if text[at] == form[0] && bytes.HasPrefix(form, text[at:]) {
				first = at
			}
		}
	}
	return first
}
