package lowering

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"akm/ir"
)

const codeToolRefused = "permission-denied"

// refusal is a call of a tool that the harness did not let run.
type refusal struct {
	// tool is the name that a selection would give it.
	tool string
	// intended means that the user's own rule, hook or setting refused it.
	intended bool
}

// judgeRefusals fails an attempt whose agent was refused a tool only because
// nobody was there to approve it. A refusal that the user asked for is a warning.
func (r Result) judgeRefusals(req ir.Request, c Capture) Result {
	if len(r.refused) == 0 {
		return r
	}
	s := newDraft(req, "", Place{}).takeTools()
	var intended, unasked []string
	for _, refused := range r.refused {
		if refused.intended || c.Judge || s != nil && (s.exact || s.denies(refused.tool)) {
			intended = appendNew(intended, refused.tool)
		} else {
			unasked = appendNew(unasked, refused.tool)
		}
	}
	platform := req.Engine.Platform
	if len(intended) > 0 {
		r.Notices = append(r.Notices, ir.Notice{
			Code: codeToolRefused, Severity: ir.Warning, Field: "tools",
			Message: fmt.Sprintf("%s was refused %s, so its work may be incomplete", platform, strings.Join(intended, ", ")),
		})
	}
	// An empty or broken-off reply follows from the refusal. Other failures have their own cause.
	if len(unasked) == 0 || !slices.Contains([]ir.Reason{"", ir.ReasonParseError, ir.ReasonAborted, ir.ReasonPermissionDenied}, r.Failure) {
		return r
	}
	return r.fail(ir.ReasonPermissionDenied, fmt.Sprintf("%s was refused %s, since nobody is there to approve it. "+
		"Add this line under the workflow's `defaults`, or to the command's frontmatter:\n  tools: [%s]\n"+
		"Config's execution.allowedTools must have each name. To withhold a tool on purpose, leave it out of the line.",
		platform, strings.Join(unasked, ", "), strings.Join(r.neededTools(unasked, s), ", ")))
}

// neededTools returns a list under which the agent could do all that it tried.
// A list offers nothing else, so it has the tools for reading too.
func (r Result) neededTools(refused []string, s *selection) []string {
	names := []string{toolRead, toolGrep, toolGlob}
	for _, name := range slices.Concat(refused, r.called) {
		t := parseTool(name)
		_, _, isMCP := t.mcp()
		switch {
		case t.name == toolEdit || t.name == toolWrite:
			names = appendNew(appendNew(names, toolEdit), toolWrite)
		case t.common && t.name != toolList, isMCP, slices.Contains(refused, name):
			names = appendNew(names, t.name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return s != nil && s.denies(name) })
}

// commonName returns the common tool that a harness calls name, or else name.
func (in dialect) commonName(name string) (common string, known bool) {
	for tool, own := range in.names {
		if slices.Contains(own, name) && (common == "" || tool < common) {
			common = tool
		}
	}
	return cmp.Or(common, name), common != ""
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
