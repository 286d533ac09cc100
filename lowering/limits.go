package lowering

import "akm/ir"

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
