package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"akm/internal/lazy"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// Set is an immutable set of exact values to scrub. The zero Set is empty.
type Set struct {
	forms []form
}

// form is one spelling of a value.
type form struct {
	text []byte
	// source names the variable or file that holds the value. It is empty for a
	// value that is only suspected, which a log loses and a result keeps.
	source string
}

// With returns s and the secrets that the variable or file named source holds,
// each without surrounding space and in all its spellings. Blank values are left out.
func (s Set) With(source string, values ...string) Set {
	forms := slices.Clip(s.forms)
	for _, value := range values {
		for _, text := range spellings(strings.TrimSpace(value)) {
			forms = append(forms, form{[]byte(text), source})
		}
	}
	return Set{forms}
}

func (s Set) withSuspect(value string) Set {
	if len(value) < minSuspect {
		return s
	}
	return Set{append(slices.Clip(s.forms), form{text: []byte(value)})}
}

// Join returns the values of all the sets.
func Join(sets ...Set) (joined Set) {
	for _, s := range sets {
		joined.forms = append(joined.forms, s.forms...)
	}
	return joined
}

// Certain returns s without the values that are only suspected. It is the set for results.
func (s Set) Certain() Set {
	return Set{slices.DeleteFunc(slices.Clone(s.forms), func(f form) bool { return f.source == "" })}
}

// Suspected returns s with all its values only suspected.
func (s Set) Suspected() (suspected Set) {
	for _, f := range s.forms {
		suspected.forms = append(suspected.forms, form{text: f.text})
	}
	return suspected
}

// In reports whether text holds a secret.
func (s Set) In(text []byte) bool {
	return slices.ContainsFunc(s.forms, func(f form) bool { return bytes.Contains(text, f.text) })
}

// Sources names, in order, the variables and files whose secrets text holds.
func (s Set) Sources(text string) (sources []string) {
	for _, f := range s.forms {
		if len(f.text) <= len(text) && strings.Contains(text, string(f.text)) {
			sources = append(sources, f.source)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// Scrub masks every secret in text. Secrets that overlap share one mask.
func (s Set) Scrub(text string) string {
	if len(s.forms) == 0 {
		return text
	}
	out, _ := s.mask(nil, []byte(text), 0, len(text))
	return string(out)
}

// TrimCut is for a text whose rest was cut off. It drops an ending that may be the
// first part of a secret, unless a whole secret reaches into that.
func (s Set) TrimCut(text []byte) []byte {
	cut := s.undecided(text)
	end := cut
	for _, found := range s.find(text, cut) {
		end = max(end, found.end)
	}
	return text[:end]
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
	for _, found := range s.find(text, cut) {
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
	for _, f := range s.forms {
		for at := max(0, len(text)-len(f.text)+1); at < first; at++ {
			skip := bytes.IndexByte(text[at:first], f.text[0])
			if skip < 0 {
				break
			}
			if at += skip; bytes.HasPrefix(f.text, text[at:]) {
				first = at
			}
		}
	}
	return first
}

type span struct{ start, end int }

func byStart(a, b span) int { return cmp.Compare(a.start, b.start) }

// find returns, in order, the secrets in text that start before cut.
func (s Set) find(text []byte, cut int) (spans []span) {
	for _, f := range s.forms {
		for from := 0; from < cut; from++ {
			at := bytes.Index(text[from:], f.text)
			if from += at; at < 0 || from >= cut {
				break
			}
			spans = append(spans, span{from, from + len(f.text)})
		}
	}
	slices.SortFunc(spans, byStart)
	return spans
}
