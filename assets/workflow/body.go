package workflow

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"akm/internal/diag"
	"akm/internal/lazy"
)

// body is what follows a Markdown workflow's frontmatter.
type body struct {
	title    string
	sections []*section
	// openFence is the line of a last code fence that has swallowed a heading.
	openFence int
}

// section is a "##" heading and what follows it.
type section struct {
	heading Word
	prose   string
	rubric  string
	// gates are its "### gate" headings, and nearGates those spelt almost so.
	gates, nearGates []Word
}

// blocks knows only what decides whether a "#" line is a heading. HTML blocks
// are left out, since a prompt's closing "</context>" would hide the heading
// after it; so are underlined headings, since "---" under text is no step.
var blocks = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewThematicBreakParser(), 200),
	util.Prioritized(outerList{parser.NewListParser()}, 300),
	util.Prioritized(parser.NewListItemParser(), 400),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(parser.NewATXHeadingParser(), 600),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
	util.Prioritized(parser.NewParagraphParser(), 1000),
))

// outerList opens no list inside another. Nothing in a list is a section's
// heading, and the library's time grows with the square of the nesting.
type outerList struct{ parser.BlockParser }

func (p outerList) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	if parent.Kind() == ast.KindListItem {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, context)
}

var leadingBlankLines = lazy.Regexp(`\A\s*\n`)

// trim keeps the indentation of the first line, which may be a code block.
func trim(prose string) string {
	return strings.TrimRight(prose[len(leadingBlankLines().FindString(prose)):], " \t\n")
}

// readBody reads file from the offset start.
func readBody(file string, start int) body {
	var (
		b       body
		source  = file[start:]
		data    = []byte(source)
		line    = strings.Count(file[:start], "\n") + 1
		counted int
		open    *string // The text that runs from the offset from to the next heading.
		from    int
		lineAt  = func(offset int) int {
			line += strings.Count(source[counted:offset], "\n")
			counted = offset
			return line
		}
		document = blocks.Parse(text.NewReader(data))
	)
	// restart ends the open text at the line that holds offset, and opens next below it.
	restart := func(offset int, next *string) {
		if open != nil {
			*open = trim(source[from : strings.LastIndexByte(source[:offset], '\n')+1])
		}
		_, rest, _ := strings.Cut(source[offset:], "\n")
		open, from = next, len(source)-len(rest)
	}
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		h, ok := node.(*ast.Heading)
		if !ok {
			continue
		}
		heading := Word{strings.TrimSpace(string(h.Lines().Value(data))), Position{lineAt(h.Pos()), h.Level + 2}}
		switch {
		case h.Level == 2:
			s := &section{heading: heading}
			b.sections = append(b.sections, s)
			restart(h.Pos(), &s.prose)
		case len(b.sections) == 0:
			if h.Level == 1 && b.title == "" {
				b.title = heading.Text
			}
		case h.Level == 3 && heading.Text == "gate":
			s := b.sections[len(b.sections)-1]
			s.gates = append(s.gates, heading)
			restart(h.Pos(), &s.rubric)
		case strings.EqualFold(strings.TrimSuffix(heading.Text, ":"), "gate"):
			s := b.sections[len(b.sections)-1]
			s.nearGates = append(s.nearGates, heading)
		}
	}
	if open != nil {
		*open = trim(source[from:])
	}
	if fence, ok := document.LastChild().(*ast.FencedCodeBlock); ok && strings.Contains(source[fence.Pos():], "\n## ") {
		b.openFence = lineAt(fence.Pos())
	}
	return b
}

// index maps each heading to its first section.
func (r *reader) index(b body) map[string]*section {
	sections := make(map[string]*section, len(b.sections))
	for _, s := range b.sections {
		if first, repeated := sections[s.heading.Text]; repeated {
			r.fault(s.heading.Position, "duplicate-section",
				fmt.Sprintf("section %.64q already starts on line %d", s.heading.Text, first.heading.Line), "Merge the two sections.")
			continue
		}
		sections[s.heading.Text] = s
	}
	return sections
}

// attach gives each step its section, and reports what is left over on either side.
func (r *reader) attach(b body, sections map[string]*section) {
	var bare []string
	for _, s := range r.listed {
		if sections[s.ID] == nil {
			bare = append(bare, s.ID)
		}
	}
	misspelt := map[string]bool{}
	for _, s := range b.sections {
		if _, known := r.steps[s.heading.Text]; known {
			continue
		}
		remedy := `Every "##" heading is a step's id. Add the step to "steps", or use "###" for a heading inside a step.`
		if meant := r.suggest(s.heading.Text, bare); meant != "" {
			misspelt[meant], remedy = true, fmt.Sprintf("Did you mean %q?", meant)
		}
		r.fault(s.heading.Position, "unknown-section", fmt.Sprintf("no step has the id %.64q", s.heading.Text), remedy)
	}
	for _, s := range r.listed {
		switch found := sections[s.ID]; {
		case found != nil:
			r.describe(s, found)
		case s.needsSection() && !misspelt[s.ID]:
			remedy := fmt.Sprintf(`Add "## %s" to the body, followed by what the step is to do.`, s.ID)
			if b.openFence > 0 {
				remedy = fmt.Sprintf("Close the code fence that opens on line %d: the headings after it are inside it.", b.openFence)
			}
			r.fault(s.Position, "missing-section", fmt.Sprintf("step %q has no section", s.ID), remedy)
		}
		if g := s.Gate; g != nil && g.Rubric.Text == "" && g.Check == nil && !g.Approval && s.Output == nil {
			r.w.warn(s.Position, `the gate of step %q has no "### gate" rubric, check, approval or output schema, so it rejects nothing`, s.ID)
		}
	}
}

func (s *Step) needsSection() bool {
	return s.Approval != nil || s.Unit != nil && s.Unit.Workflow == nil
}

// suggest stops guessing in a file with many faults, where comparing each name
// with every step would take quadratic time.
func (r *reader) suggest(word string, known []string) string {
	if len(r.source.Faults) > 100 {
		return ""
	}
	return diag.Suggest(word, known)
}

func (r *reader) describe(s *Step, from *section) {
	switch {
	case len(from.prose) > maxTextBytes || len(from.rubric) > maxTextBytes:
		r.fault(from.heading.Position, "limit-exceeded", fmt.Sprintf("the text of step %q is larger than 256 KiB", s.ID),
			"Have an exec step print the bulk, and list that step under inputs.")
	case from.prose == "" && s.needsSection():
		r.fault(from.heading.Position, "empty-section", fmt.Sprintf("the section of step %q is empty", s.ID),
			"Say what the step is to do, under its heading.")
	case s.Approval != nil:
		s.Approval.Question = from.prose
	case s.Unit != nil && s.Unit.Exec == nil && s.Unit.Script == nil && s.Unit.Command == nil && s.Unit.Task == nil && s.Unit.Workflow == nil:
		s.Unit.Prose = from.prose
	}
	for _, near := range from.nearGates {
		r.w.warn(near.Position, `this heading starts no rubric, and is part of the step's text; a rubric starts at exactly "### gate"`)
	}
	switch {
	case len(from.gates) > 1:
		r.fault(from.gates[1].Position, "duplicate-gate", fmt.Sprintf("step %q already has a gate on line %d", s.ID, from.gates[0].Line),
			"Merge the two rubrics.")
	case from.rubric != "" && !s.works():
		r.fault(from.gates[0].Position, "step-field-conflict", "a route, an approval or a wait cannot have a gate", "Move the rubric to the step whose work it judges.")
	case from.rubric != "":
		if s.Gate == nil {
			s.Gate = &Gate{MaxLoops: 1}
		}
		s.Gate.Rubric = Word{from.rubric, from.gates[0].Position}
	}
}
