package yamldoc

import (
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/internal/lazy"
)

var (
	syntaxError   = lazy.Regexp(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = lazy.Regexp(`^unknown anchor '(.*)' referenced$`)
	leadingBang   = lazy.Regexp(`(?:[\w-]: +|^ *- +)![^!]`)
	// For these the library gives the line before the enclosing collection.
	collectionError = lazy.Regexp(`^did not find expected (key|node content|'-' indicator|',' or)`)
)

// syntax records the library's error in reading text.
func (s *Source) syntax(text string, err error) {
	line, problem := 1, err.Error()
	if m := syntaxError().FindStringSubmatch(problem); m != nil {
		problem = m[2]
		if n, err := strconv.Atoi(m[1]); err == nil {
			line = n
		}
	}
	if m := unknownAnchor().FindStringSubmatch(problem); m != nil {
		before, _, _ := strings.Cut(text, "*"+m[1])
		message := "YAML aliases are not allowed"
		if s.Anchors {
			message = "no anchor of this name comes before the alias"
		}
		s.Add(strings.Count(before, "\n")+1, 1, "yaml-alias", message, aliasRemedy)
		return
	}
	if strings.HasPrefix(problem, "exceeded max depth") {
		s.tooDeep(line, 1)
		return
	}
	if collectionError().MatchString(problem) {
		// Searching a larger text would take many times as long as reading it.
		if len(text) <= 1<<20 {
			line = firstFailingLine(text, err)
		} else {
			problem += ", below this line"
		}
	}
	remedy := `Check the indentation, and put quotes around text that has ": " or " #" or starts with punctuation.`
	switch {
	case strings.Contains(s.line(line-1)+s.line(line), "\u00a0"):
		remedy = "Replace the no-break space on this line, or the one above, with an ordinary space."
	case strings.Contains(problem, "tab character") || strings.HasPrefix(strings.TrimLeft(s.line(line), " "), "\t"):
		remedy = "Indent with spaces, not tabs."
	case leadingBang().MatchString(s.line(line)):
		problem, remedy = `a value that starts with "!" is read as a tag`, tagRemedy
	case strings.HasPrefix(s.line(line), "```"):
		remedy = "Remove the Markdown code fence around the YAML."
	}
	s.Add(line, 1, "invalid-yaml", "invalid YAML: "+problem, remedy)
}

// firstFailingLine returns how many lines of text it takes to give the error.
func firstFailingLine(text string, want error) int {
	lines := strings.SplitAfter(text, "\n")
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		err := yaml.Unmarshal([]byte(strings.Join(lines[:i+1], "")), new(yaml.Node))
		return err != nil && err.Error() == want.Error()
	})
}
