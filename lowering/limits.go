package lowering

import (
	"cmp"
	"slices"

	"akm/ir"
)

// LimitsTools reports whether the request's engine follows its tool selection.
func LimitsTools(req ir.Request) bool {
	d := trialDraft(req)
	return d != nil && d.rest.Tools == nil
}

// UnenforcedDenial says why the request's engine could use a tool that the
// request denies. It is "" if there is no such tool.
func UnenforcedDenial(req ir.Request) string {
	switch d := trialDraft(req); {
	case d == nil:
		return ""
	case d.rest.Tools != nil:
		return d.engine.Platform + " cannot be told which tools to offer"
	default:
		return d.unenforced
	}
}

// InheritsLimits reports whether a branch would lack tools that only its source was denied.
// Pi goes on with a conversation's tools, unless it is given a list.
func InheritsLimits(source, branch ir.Request) bool {
	if branch.Engine.Platform != "pi" {
		return false
	}
	was, now := newDraft(source, "", Place{}).takeTools(), cmp.Or(newDraft(branch, "", Place{}).takeTools(), &selection{})
	return was != nil && !now.exact && (was.exact || slices.ContainsFunc(was.deny, func(t tool) bool { return !slices.Contains(now.deny, t) }))
}

// trialDraft returns the draft that lowering leaves, or nil for an unknown platform.
func trialDraft(req ir.Request) *draft {
	p, err := lookup(*req.Engine)
	if err != nil {
		return nil
	}
	d := newDraft(req, p.program, Place{})
	_, _ = p.lower(d) // Only what it took from the draft matters.
	return d
}

// cannotDeny records that a denied tool stays within the agent's reach.
func (d *draft) cannotDeny(predicate string) {
	d.unenforced = d.engine.Platform + " " + predicate
	d.untranslated("tools", predicate)
}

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
