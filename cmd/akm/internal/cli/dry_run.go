package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/ir"
)

// explain prints a call's warnings and, under --verbose, its provenance and notices.
func (a *akm) explain(d app.DryRun) {
	for _, warning := range d.Warnings {
		a.warnf("%s", warning)
	}
	if a.flags.verbose {
		var reasons strings.Builder
		writeProvenance(&reasons, d.Provenance, d.Notices)
		a.say(dim, "", reasons.String())
	}
}

func requestText(request ir.Request) string {
	data, _ := ir.Encode(request) // It has been encoded before, to be hashed or lowered.
	var indented bytes.Buffer
	_ = json.Indent(&indented, data, "", "  ")
	return indented.String()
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

func writeDryRun(w io.Writer, d app.DryRun) {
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
	for _, section := range [][2]string{{"Request", requestText(settings)}, {"Persona", d.Request.Persona}, {"Prompt", d.Request.Prompt}} {
		if section[1] != "" {
			fmt.Fprintf(w, "\n%s:\n%s\n", section[0], strings.TrimSuffix(section[1], "\n"))
		}
	}
}
