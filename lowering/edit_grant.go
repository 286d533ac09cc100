package lowering

import "akm/ir"

// permissionFlags are how an engine's own args say what a harness may do, where a
// grant would overrule them or be refused beside them.
var permissionFlags = map[string][]string{
	"codex":   {"--sandbox", "-s", "sandbox_mode", "--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox"},
	"amazonq": {"--trust-tools", "--trust-all-tools", "-a"},
}

// EditGrant returns the selection that adds the editing of files to an engine's own
// tools. It is nil if the engine takes no selection, or if its args have settled the matter.
func EditGrant(req ir.Request) *ir.Tools {
	req.Tools = &ir.Tools{Grant: []string{toolEdit, toolWrite}}
	if req.Engine.Platform == "amazonq" {
		// Its list names all that is trusted.
		req.Tools.Grant = append(req.Tools.Grant, toolRead)
	}
	if hasFlag(req.Engine.Args, permissionFlags[req.Engine.Platform]) || !LimitsTools(req) {
		return nil
	}
	return req.Tools
}
