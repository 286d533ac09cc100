package template

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"akm/internal/lazy"
)

// Construct is a piece of template syntax that akm does not expand.
type Construct struct {
	// Line and Column count from 1, Column in characters.
	Line, Column int
	// Name says what it is, and holds none of the author's own text.
	Name string
	// Fenced marks a $1 in fenced code, which is far more often shell or awk
	// than a placeholder.
	Fenced bool
}

var (
	fenceLine = lazy.Regexp("^[\\s>]*(?:(?:[-*+]|\\d+[.)])\\s+)?(`{3,}|~{3,})(.*)$")
	// A price goes on with a digit, with a separator and a digit, or with a magnitude.
	positional = lazy.Regexp(`^\$\d(\d|[.,]\d|[kKMB]\b)?`)
	mention    = lazy.Regexp(`^@[\pL\pN_./~-]+[*(@]?`)
	extension  = lazy.Regexp(`.\.[A-Za-z][A-Za-z0-9]*$`)
	// Without a directory, only a familiar name tells a file from a person,
	// a domain or a decorator.
	familiarFile = lazy.Regexp(`^(Dockerfile|Makefile|Gemfile|README|LICENSE|CHANGELOG)$|.\.(` +
		`mdx?|txt|rst|json[c5l]?|ya?ml|toml|ini|cfg|conf|env|lock|xml|csv|html|s?css|sql|sh|` +
		`[cm]?[jt]sx?|py|rb|go|mod|sum|rs|java|kt|swift|php|c|h|cpp|cs|vue|svelte|gradle|tf|proto|pdf|png)$`)
)

var everywhere = []struct{ prefix, name string }{
	{"$ARGUMENTS[", "an indexed argument, $ARGUMENTS[n]"},
	{"${ARGUMENTS", "a braced argument, ${ARGUMENTS}"},
	{"${CLAUDE_", "a Claude Code variable, ${CLAUDE_...}"},
}

// Scan returns the constructs in text, in order.
func (s Syntax) Scan(text string) []Construct {
	var found []Construct
	number, open := 0, ""
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(line, "\r\n")
		fenced := open != ""
		if match := fenceLine().FindStringSubmatch(line); match != nil {
			fence, info := match[1], strings.TrimSpace(match[2])
			switch {
			case fenced && info == "" && strings.HasPrefix(fence, open):
				open = ""
			case !fenced && (fence[0] == '~' || !strings.Contains(info, "`")):
				open, fenced = fence, true
				if info == "!" {
					found = append(found, Construct{Line: number, Column: 1, Name: "a shell block, ```!"})
				}
			}
		}
		found = s.scanLine(found, line, number, fenced)
	}
	return found
}

func (s Syntax) scanLine(found []Construct, line string, number int, fenced bool) []Construct {
	if !strings.ContainsAny(line, "$!@") {
		return found
	}
	spans, column := codeSpans(line), 0
	lastTick := strings.LastIndexByte(line, '`')
	for i, c := range line {
		column++
		for len(spans) > 0 && spans[0].end <= i {
			spans = spans[1:]
		}
		inline := len(spans) > 0 && spans[0].start <= i
		construct := Construct{Line: number, Column: column}
		switch {
		case c == '$' && strings.HasSuffix(line[:i], `\`) && !strings.HasSuffix(line[:i], `\\`) && s.escapes(line[i:]):
		case c == '$':
			construct.Name, construct.Fenced = s.dollar(line[i:], fenced)
		case fenced, c != '!' && c != '@', !startsWord(line, i):
		case c == '@':
			if !inline && isFilePath(mention().FindString(line[i:])) {
				construct.Name = "a file inclusion, @path"
			}
		// The backtick after it must open a command, not close the code it is in.
		case strings.HasPrefix(line[i:], "!`") && lastTick > i+2 && (!inline || spans[0].end != i+1):
			construct.Name = "a shell command, !`cmd`"
		}
		if construct.Name != "" {
			found = append(found, construct)
		}
	}
	return found
}

// dollar names the construct that text starts with, if any.
func (s Syntax) dollar(text string, fenced bool) (name string, harmless bool) {
	if s.SkillDir != "" && strings.HasPrefix(text, skillDir) {
		return "", false
	}
	if s.named(text) {
		return "a named argument, $name", false
	}
	for _, e := range everywhere {
		if strings.HasPrefix(text, e.prefix) {
			return e.name, false
		}
	}
	if match := positional().FindString(text); len(match) == 2 {
		return "a positional argument, " + match, fenced
	}
	return "", false
}

func startsWord(line string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(line[:i])
	return i == 0 || unicode.IsSpace(before) || strings.ContainsRune(`(["'*`, before)
}

// isFilePath tells @src/main.go and @docs/ from @scope/package and @someone.
func isFilePath(word string) bool {
	if strings.HasSuffix(word, "/*") || strings.HasSuffix(word, "(") || strings.HasSuffix(word, "@") {
		return false
	}
	word = strings.TrimRight(strings.TrimPrefix(word, "@"), ".*")
	switch {
	case len(word) < 2:
		return false
	case word[0] == '.', word[0] == '/', strings.HasPrefix(word, "~/"), strings.HasSuffix(word, "/"):
		return true
	case strings.Contains(word, "/") && extension().MatchString(path.Base(word)):
		return true
	}
	return familiarFile().MatchString(path.Base(word))
}

// span is the text between the backticks of inline code, as byte offsets.
type span struct{ start, end int }

var backticks = lazy.Regexp("`+")

// codeSpans pairs each run of backticks with the next run of its length.
func codeSpans(line string) []span {
	runs := backticks().FindAllStringIndex(line, -1)
	closer, next := make([]int, len(runs)), map[int]int{}
	for i, run := range slices.Backward(runs) {
		length := run[1] - run[0]
		closer[i], next[length] = next[length], i
	}
	var spans []span
	for i := 0; i < len(runs); i++ {
		if j := closer[i]; j > 0 {
			spans = append(spans, span{runs[i][1], runs[j][0]})
			i = j
		}
	}
	return spans
}
