package lowering

import "akm/ir"

// LimitsTools reports whether the request's engine follows its tool selection.
func LimitsTools(req ir.Request) bool {
	p, err := lookup(*req.Engine)
	if err != nil {
		return false
	}
	d := newDraft(req, p.program, Place{})
	_, _ = p.lower(d) // Only what it took from the draft matters.
	return d.rest.Tools == nil
}
