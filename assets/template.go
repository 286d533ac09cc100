package assets

import (
	"cmp"
	"fmt"
	"strings"

	"akm/assets/internal/template"
	"akm/internal/diag"
	"akm/ir"
)

// maxReported bounds the constructs that one refusal lists.
const maxReported = 100

// Template is the text of a command, stored or inline.
type Template struct {
	Text string
	// Name is what a message calls it: its ref, or "inline-command".
	Name string
	// Path and Line say where Text starts.
	Path string
	Line int
	// Literal sends the constructs that akm does not expand as plain text.
	Literal bool
	// SkillDir is the folder of a skill, and empty for any other command.
	SkillDir string

	adapter Adapter
	// names are the arguments that the frontmatter declares.
	names []string
}

// Expand replaces $ARGUMENTS, once, or appends the arguments if the text has no
// such placeholder. Nil arguments are omitted: they insert nothing, and leave a
// literal template's placeholders as written. It refuses syntax that another
// tool would expand, and never quotes the text or the arguments. The notices
// have no adapter yet.
func (t Template) Expand(arguments *string) (text string, notices []ir.Notice, err error) {
	var (
		faults []diag.Diagnostic
		fenced int
		syntax = template.Syntax{Names: t.names, EscapesDigits: t.adapter == adapterClaude && !t.Literal, SkillDir: t.SkillDir}
	)
	notice := func(code string, severity ir.Severity, format string, args ...any) {
		notices = append(notices, ir.Notice{Code: code, Severity: severity, Field: "command", Message: fmt.Sprintf(format, args...)})
	}
	for _, c := range syntax.Scan(t.Text) {
		line := max(t.Line, 1) + c.Line - 1
		switch {
		case c.Fenced:
			fenced = cmp.Or(fenced, line)
		case !t.Literal && len(faults) < maxReported:
			faults = append(faults, diag.Diagnostic{
				Path: cmp.Or(t.Path, t.Name), Line: line, Column: c.Column, Code: "unsupported-template",
				Message: fmt.Sprintf("%s uses %s, which akm does not expand", t.Name, c.Name), Remedy: t.remedy(),
			})
		}
	}
	if err := diag.FromDiagnostics(diag.InvalidFlagValue, faults); err != nil {
		return "", nil, err
	}
	if t.Literal {
		notice("template-literal", ir.Info, "%s is sent as written: its template syntax is not checked", t.Name)
	} else if fenced > 0 {
		notice("template-fenced-positional", ir.Info, "%s has a $ and a digit in fenced code, first on line %d, which is sent as plain text", t.Name, fenced)
	}

	given, count := "", syntax.Placeholders(t.Text)
	if arguments != nil {
		given = *arguments
	}
	if len(t.Text)+max(count, 1)*len(given)+strings.Count(t.Text, "${")*len(t.SkillDir) > ir.MaxPlanBytes {
		return "", nil, diag.Errorf(diag.InvalidFlagValue, "with its arguments in place, %s is larger than %s", t.Name, mebibytes(ir.MaxPlanBytes)).
			WithHint("Put the text in a file, and pass the file's name.")
	}
	if t.Literal && arguments == nil {
		return syntax.ExpandSkillDir(t.Text), notices, nil
	}
	text = syntax.Expand(t.Text, given)
	if count == 0 && strings.TrimSpace(given) != "" {
		label := "ARGUMENTS: "
		if t.adapter == adapterOpenCode {
			label = ""
		}
		text = strings.TrimRight(text, "\r\n") + "\n\n" + label + given
	}
	return text, notices, nil
}

func (t Template) remedy() string {
	if t.Name == InlineCommand {
		return "Only $ARGUMENTS is replaced. To send the rest as written, store it as a command with `akm: {literal: true}` in its frontmatter."
	}
	return "Only $ARGUMENTS is replaced. To send the file as written, pass --literal or put `akm: {literal: true}` in its frontmatter."
}

// InlineCommand is the name of a template that is not stored in a file of its own.
const InlineCommand = "inline-command"
