package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"akm/ir"
	"akm/resolver"
)

// dryRun says where each field of a request came from. Only Request holds values.
type dryRun struct {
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

// explain prints a resolution's warnings and, under --verbose, its provenance
// and notices. It returns what a dry run shows.
func (a *akm) explain(resolved *resolver.Resolution) dryRun {
	d := dryRun{
		SchemaVersion: 1, Shape: "command-dry-run", OK: true, DryRun: true,
		Provenance: maskProvenance(resolved.Provenance), Notices: maskNotices(resolved.Notices), Warnings: resolved.Warnings,
	}
	if engine := resolved.Request.Engine; engine != nil {
		d.Engine = engine.Name
	}
	for _, warning := range resolved.Warnings {
		a.warnf("%s", warning)
	}
	var reasons strings.Builder
	writeProvenance(&reasons, d.Provenance, d.Notices)
	a.verbosef("%s", reasons.String())
	return d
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

func writeProvenance(w io.Writer, provenance []ir.Provenance, notices []ir.Notice) {
	rows := [][]string{{"FIELD", "LAYER", "KIND", "VIA", "WHERE"}}
	for _, p := range provenance {
		where := p.File
		if p.Line > 0 {
			where += fmt.Sprintf(":%d", p.Line)
		}
		rows = append(rows, []string{p.Field, p.Layer, p.Kind, p.Via, where})
	}
	if len(provenance) > 0 {
		writeTable(w, rows)
	}
	for _, n := range notices {
		fmt.Fprintf(w, "%s: %s: %s [%s]\n", n.Severity, n.Field, n.Message, n.Code)
	}
}

func (d dryRun) writeText(w io.Writer) {
	if d.Engine == "" {
		fmt.Fprint(w, "Would start a process. Nothing was run.\n\n")
	} else {
		fmt.Fprintf(w, "Would run on engine %s. Nothing was sent.\n\n", d.Engine)
	}
	writeProvenance(w, d.Provenance, d.Notices)
	if d.Request == nil {
		return
	}
	settings := *d.Request
	settings.Persona, settings.Prompt = "", ""
	data, _ := ir.Encode(settings) // The request has already been lowered.
	var indented bytes.Buffer
	_ = json.Indent(&indented, data, "", "  ")
	for _, section := range [][2]string{{"Request", indented.String()}, {"Persona", d.Request.Persona}, {"Prompt", d.Request.Prompt}} {
		if section[1] != "" {
			fmt.Fprintf(w, "\n%s:\n%s\n", section[0], strings.TrimSuffix(section[1], "\n"))
		}
	}
}
