package app

import (
	"slices"
	"strings"

	"akm/ir"
	"akm/resolver"
)

// DryRun says where each field of a request came from. Only Request holds values.
type DryRun struct {
	SchemaVersion int             `json:"schemaVersion"`
	Shape         string          `json:"shape"`
	OK            bool            `json:"ok"`
	DryRun        bool            `json:"dryRun"`
	Engine        string          `json:"engine,omitempty"`
	Provenance    []ir.Provenance `json:"provenance"`
	Notices       []ir.Notice     `json:"notices"`
	Warnings      []string        `json:"warnings,omitempty"`
	Request       *ir.Request     `json:"request,omitempty"`
}

// maskProvenance hides the names of inference keys, which an author chooses freely.
func maskProvenance(provenance []ir.Provenance) []ir.Provenance {
	masked, seen := []ir.Provenance{}, map[ir.Provenance]bool{}
	for _, p := range provenance {
		if strings.HasPrefix(p.Field, "/inference/") {
			p.Field = "/inference/*"
		}
		if !seen[p] {
			masked, seen[p] = append(masked, p), true
		}
	}
	return masked
}

// maskNotices is maskProvenance for notices, which it also sorts by field.
func maskNotices(notices []ir.Notice) []ir.Notice {
	masked := make([]ir.Notice, len(notices))
	for i, n := range notices {
		if strings.HasPrefix(n.Field, "inference.") {
			n.Field, n.Message = "inference.*", n.Adapter+" cannot carry one of the inference settings"
		}
		masked[i] = n
	}
	slices.SortStableFunc(masked, func(a, b ir.Notice) int { return strings.Compare(a.Field, b.Field) })
	return slices.Compact(masked)
}

// explain describes a resolution, without its request.
func explain(resolved *resolver.Resolution) DryRun {
	d := DryRun{
		SchemaVersion: 1, Shape: "command-dry-run", OK: true, DryRun: true,
		Provenance: maskProvenance(resolved.Provenance), Notices: maskNotices(resolved.Notices), Warnings: resolved.Warnings,
	}
	if resolved.Request.Engine != nil {
		d.Engine = resolved.Request.Engine.Name
	}
	return d
}
