package assets

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"akm/internal/diag"
	"akm/internal/lazy"
)

// Ref names an asset: [bundle//]conceptId[#fragment].
type Ref struct {
	// Bundle is empty in a short ref.
	Bundle   string
	ID       string
	Fragment string
}

var (
	bundleName  = lazy.Regexp(`^[^\s:.#/]+$`)
	driveLetter = lazy.Regexp(`^[A-Za-z]:`)
)

// ParseRef reads a ref and normalizes its id.
func ParseRef(text string) (Ref, error) {
	rest, fragment, _ := strings.Cut(text, "#")
	bundle, id, qualified := strings.Cut(rest, "//")
	if !qualified {
		bundle, id = "", rest
	}
	id = norm.NFC.String(strings.ReplaceAll(id, `\`, "/"))
	segments := strings.Split(id, "/")

	code, problem := diag.InvalidFlagValue, ""
	switch {
	case qualified && !bundleName().MatchString(bundle):
		problem = `a bundle's name is not empty and has no space, ":", "." or "/"`
	case id == "":
		problem = "it names no asset"
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		problem = "it is not text"
	case slices.Contains(segments, ".."):
		code, problem = diag.PathEscape, `".." would leave the bundle`
	case segments[0] == "" || driveLetter().MatchString(id):
		problem = "it is an absolute path"
	case slices.Contains(segments, ".") || slices.Contains(segments, ""):
		problem = `it has an empty or "." segment`
	default:
		return Ref{Bundle: bundle, ID: id, Fragment: fragment}, nil
	}
	return Ref{}, diag.Errorf(code, "%q is not a ref: %s", text, problem).
		WithHint("Write a ref as commands/name or bundle//commands/name.")
}

// ParseCanonicalRef is ParseRef for `uses:`, which takes only the one spelling
// that normalizing leaves alone, with no fragment and no whitespace.
func ParseCanonicalRef(text string) (Ref, error) {
	ref, err := ParseRef(text)
	if err != nil {
		return Ref{}, err
	}
	ref.Fragment = ""
	if ref.String() != text || strings.ContainsFunc(text, unicode.IsSpace) {
		return Ref{}, diag.Errorf(diag.InvalidFlagValue, "%q is not a canonical ref", text).
			WithHint(`Write it in NFC, with "/" and without whitespace or a "#" fragment.`)
	}
	return ref, nil
}

// Kind returns the kind that the id's first segment names, or "" if it names none.
func (r Ref) Kind() Kind {
	dir, _, nested := strings.Cut(r.ID, "/")
	if !nested {
		return ""
	}
	return kindOfDir(dir)
}

func (r Ref) String() string {
	text := r.ID
	if r.Bundle != "" {
		text = r.Bundle + "//" + text
	}
	if r.Fragment != "" {
		text += "#" + r.Fragment
	}
	return text
}

// NamesAgent reports whether an agent selector is a ref, and not the name of
// one of a harness's own agents. It goes by the spelling alone, so that a
// malformed ref is refused rather than handed to the harness.
func NamesAgent(selector string) bool {
	if _, id, qualified := strings.Cut(selector, "//"); qualified {
		selector = id
	}
	return Ref{ID: strings.ReplaceAll(selector, `\`, "/")}.Kind() == Agents
}
