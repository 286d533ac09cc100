package lowering

import (
	"strings"

	"akm/internal/lazy"
)

var (
	// openCodeRejection is the error of a tool call that needed an approval, in either version.
	openCodeRejection = lazy.Regexp(`^(?:The user rejected permission|This non-interactive run cannot ask the user)`)
	// openCodeAsked is the line of stderr that names the permission, which may not be the tool's.
	openCodeAsked = lazy.Regexp(`(?m)^! +permission requested: (\S+) .*auto-rejecting`)
)

// openCodeRefusals returns the permissions that were set to "ask", and so refused.
func openCodeRefusals(c Capture) (refused []refusal) {
	names := strings.Fields(string(c.Files[SessionRefusals]))
	for _, m := range openCodeAsked().FindAllStringSubmatch(plainText(c.Stderr), -1) {
		names = append(names, m[1])
	}
	for _, name := range names {
		refused = append(refused, refusal{tool: openCodeToolName(name)})
	}
	return refused
}

// openCodeToolName returns the name that a selection gives a tool or a permission of either version.
func openCodeToolName(name string) string {
	for old, renamed := range openCode2Names {
		if name == renamed {
			name = old
		}
	}
	return parseTool(name).name
}
