package template

import (
	"slices"
	"strings"

	"akm/internal/lazy"
)

const (
	placeholder = "$ARGUMENTS"
	skillDir    = "${CLAUDE_SKILL_DIR}"
)

// Syntax is what a file's own tool adds to the syntax that all templates share.
type Syntax struct {
	// Names are the arguments that the frontmatter declares.
	Names []string
	// EscapesDigits makes \$1 the text $1.
	EscapesDigits bool
	// SkillDir, if set, replaces ${CLAUDE_SKILL_DIR}.
	SkillDir string
}

// variable matches a whole name and the bracket of the indexed form, so that
// neither $ARGUMENTS_X nor $ARGUMENTS[0] is taken for the placeholder.
var variable = lazy.Regexp(`\\*\$(?:\{CLAUDE_SKILL_DIR\}|\w+\[?)`)

// replace returns what stands for one match, and whether it is the placeholder.
func (s Syntax) replace(match, arguments string) (string, bool) {
	name := strings.TrimLeft(match, `\`)
	before := match[:len(match)-len(name)]
	switch {
	case name == skillDir && s.SkillDir != "":
		return before + s.SkillDir, false
	case before == `\` && s.escapes(name):
		return name, false
	case name == placeholder:
		return before + arguments, true
	}
	return match, false
}

// escapes reports whether one backslash before text, which starts with $, makes it plain.
func (s Syntax) escapes(text string) bool {
	return strings.HasPrefix(text, placeholder) || s.named(text) || s.EscapesDigits && len(text) > 1 && '0' <= text[1] && text[1] <= '9'
}

var leadingName = lazy.Regexp(`^\$[\w-]+`)

// named reports whether text starts with a declared argument.
func (s Syntax) named(text string) bool {
	if len(s.Names) == 0 {
		return false
	}
	word := strings.TrimPrefix(leadingName().FindString(text), "$")
	first, _, _ := strings.Cut(word, "-")
	return slices.Contains(s.Names, word) || slices.Contains(s.Names, first)
}

// Placeholders counts the placeholders in text.
func (s Syntax) Placeholders(text string) int {
	count := 0
	for _, match := range variable().FindAllString(text, -1) {
		if _, ok := s.replace(match, ""); ok {
			count++
		}
	}
	return count
}

// Expand replaces every placeholder in one pass: arguments are never scanned.
func (s Syntax) Expand(text, arguments string) string {
	return variable().ReplaceAllStringFunc(text, func(match string) string {
		replacement, _ := s.replace(match, arguments)
		return replacement
	})
}

// ExpandSkillDir replaces the skill's folder, and nothing else.
func (s Syntax) ExpandSkillDir(text string) string {
	if s.SkillDir == "" {
		return text
	}
	return strings.ReplaceAll(text, skillDir, s.SkillDir)
}
