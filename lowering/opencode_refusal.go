package lowering

import (
	"fmt"
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

var (
	// openCodeRejection is the error of a tool call that needed an approval, in either version.
	openCodeRejection = lazy.Regexp(`^(?:The user rejected permission|This non-interactive run cannot ask the user)`)
	// openCodeAsked is the line of stderr that names the permission, which may not be the tool's.
	openCodeAsked = lazy.Regexp(`(?m)^! +permission requested: (\S+) .*auto-rejecting`)
)

// openCodeRefusals returns the permissions that were set to "ask", and so refused.
func openCodeRefusals(c Capture) []string {
	refused := strings.Fields(string(c.Files[SessionRefusals]))
	for _, m := range openCodeAsked().FindAllStringSubmatch(plainText(c.Stderr), -1) {
		refused = append(refused, m[1])
	}
	return refused
}

// judgeOpenCodeRefusals fails a run that was refused a permission, unless the
// request has a list of tools and the agent went on to answer.
func (r Result) judgeOpenCodeRefusals(req ir.Request) Result {
	if len(r.asked) == 0 || r.Failure != "" && r.Detail != openCodeStoppedAtTool {
		return r
	}
	names := slices.Compact(slices.Sorted(slices.Values(r.asked)))
	refusal := "OpenCode was refused " + strings.Join(names, ", ") + ", which needs an approval that nobody is there to give"
	s := newDraft(req, "", Place{}).takeTools()
	if s != nil && s.exact && r.Failure == "" {
		r.Notices = append(r.Notices, ir.Notice{Code: codeToolRefused, Severity: ir.Warning, Field: "tools", Message: refusal})
		return r
	}
	tools, settings, listable := []string{toolRead, toolGrep, toolGlob}, []string{}, s == nil
	for _, name := range names {
		for old, renamed := range openCode2Names {
			if name == renamed {
				name = old
			}
		}
		settings = append(settings, quoted(name)+`: "allow"`)
		switch t := parseTool(name); {
		case !t.common:
			listable = false
		case t.name == toolEdit || t.name == toolWrite:
			tools = append(tools, toolEdit, toolWrite)
		case !slices.Contains(tools, t.name):
			tools = append(tools, t.name)
		}
	}
	remedy := fmt.Sprintf(`Add this to opencode.json: "permission": {%s}`, strings.Join(settings, ", "))
	if listable {
		remedy = fmt.Sprintf("Add this line to the step's unit, or to the command: tools: [%s]", strings.Join(tools, ", "))
	}
	return r.fail(ir.ReasonPermissionDenied, refusal+". "+remedy)
}
