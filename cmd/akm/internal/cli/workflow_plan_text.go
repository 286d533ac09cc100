package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"akm/cmd/akm/internal/wording"
	"akm/ir"
)

func (p *planResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "%s\n%s · %s · plan %.12s\n", p.Title, p.Ref, wording.Count(len(p.Steps), "step"), p.PlanHash)
	if len(p.Params) > 0 {
		fmt.Fprintln(w)
		writeTable(w, p.paramRows())
	}
	fmt.Fprintln(w)
	writeTable(w, p.treeRows())
	for _, s := range p.Steps {
		if s.plannedUnit != nil && s.Request != nil {
			var indented bytes.Buffer
			encoded, _ := ir.Encode(s.Request) // The plan's hash has encoded it before.
			_ = json.Indent(&indented, encoded, "", "  ")
			fmt.Fprintf(w, "\nRequest of %s:\n%s\n", s.ID, &indented)
		}
	}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(p.Outputs)) {
		notes = append(notes, fmt.Sprintf("output: %s = %s", name, p.Outputs[name].From))
	}
	if caps := budgetCaps(p.Budget); caps != "" {
		notes = append(notes, "budget: "+caps)
	}
	for _, notice := range p.Notices {
		notes = append(notes, fmt.Sprintf("notice: %s [%s]", notice.Message, notice.Code))
	}
	for _, warning := range p.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	if len(notes) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(notes, "\n"))
	}
}

func budgetCaps(b ir.Budget) string {
	var caps []string
	if b.MaxUnits > 0 {
		caps = append(caps, wording.Count(b.MaxUnits, "unit"))
	}
	if b.MaxTokens > 0 {
		caps = append(caps, wording.Count(int(b.MaxTokens), "token"))
	}
	if b.MaxCostUSD > 0 {
		caps = append(caps, fmt.Sprintf("$%g", b.MaxCostUSD))
	}
	return strings.Join(caps, ", ")
}

func (p *planResult) paramRows() (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		var declared struct {
			Type, Default, Required ir.JSON
			Description             string
		}
		_ = json.Unmarshal(p.Params[name], &declared) // The freeze checked it.
		kind := cmp.Or(strings.NewReplacer(`"`, "", "[", "", "]", "", ",", " or ").Replace(string(declared.Type)), "string")
		if declared.Default != nil {
			kind += fmt.Sprintf(" = %.40s", declared.Default)
		} else if string(declared.Required) == "true" {
			kind += ", required"
		}
		rows = append(rows, []string{"--" + name, kind, declared.Description})
	}
	return rows
}

// treeRows lists the steps in an order in which they can run, under their jobs
// if there are several. A step that does not simply follow the one above says so.
func (p *planResult) treeRows() (rows [][]string) {
	severalJobs := p.Steps[0].Job != p.Steps[len(p.Steps)-1].Job
	for i, s := range p.Steps {
		startsJob := i == 0 || p.Steps[i-1].Job != s.Job
		if startsJob && severalJobs {
			rows = append(rows, []string{s.Job, ""})
		}
		branch, trunk := "├─ ", "│"
		if i+1 == len(p.Steps) || p.Steps[i+1].Job != s.Job {
			branch, trunk = "└─ ", ""
		}
		var lines []string
		switch {
		case len(s.Needs) == 0 && i > 0:
			lines = append(lines, "starts at once")
		case len(s.Needs) > 0 && (startsJob || !slices.Equal(s.Needs, []string{p.Steps[i-1].ID})):
			lines = append(lines, "after "+strings.Join(s.Needs, ", "))
		}
		rows = append(rows, []string{branch + s.ID, s.summary()})
		for _, line := range append(lines, s.details()...) {
			rows = append(rows, []string{trunk, line})
		}
	}
	return rows
}

func (s plannedStep) summary() string {
	switch {
	case s.Route != nil:
		return "route on " + string(s.Route.Input)
	case s.plannedUnit == nil:
		return "waits for approval"
	}
	parts := []string{s.worker()}
	if s.Title != s.ID {
		parts = slices.Insert(parts, 0, s.Title)
	}
	for _, part := range [][2]string{{"as", s.Agent}, {"on queue", s.Queue}, {"in a", s.Isolation}, {"on error", s.OnError}, {"on interrupt", s.OnInterrupt}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	if s.TimeoutMs != nil {
		limit := (time.Duration(*s.TimeoutMs) * time.Millisecond).String()
		parts = append(parts, "timeout "+strings.Replace(strings.Replace(limit, "m0s", "m", 1), "h0m", "h", 1))
	}
	if s.Retry != nil {
		parts = append(parts, "up to "+wording.Count(s.Retry.Max+1, "attempt"))
	}
	return strings.Join(parts, " · ")
}

// worker says what does a unit's work.
func (u *plannedUnit) worker() string {
	if u.Program != "" {
		return "runs " + cmp.Or(u.Uses, u.Program)
	}
	text := "asks " + u.Engine
	if u.Model != "" {
		text += " (" + u.Model + ")"
	}
	if u.Uses != "" {
		text += " with " + u.Uses
	}
	return text
}

func (s plannedStep) details() (lines []string) {
	if s.Map != nil {
		line := fmt.Sprintf("for each of %s, %d at a time", s.Map.Over, s.Map.Concurrency)
		if s.Map.Vote {
			line += ", then a vote"
		}
		lines = append(lines, line)
	}
	for _, input := range s.Inputs {
		lines = append(lines, "reads "+string(input))
	}
	for _, b := range s.branches() {
		lines = append(lines, b.Match+" → "+b.Step)
	}
	if s.Gate != nil {
		check := "checks the output schema"
		if s.Gate.Judge != nil {
			check = s.Gate.Judge.worker()
		}
		lines = append(lines, fmt.Sprintf("gate %s, up to %s", check, wording.Count(s.Gate.MaxLoops, "loop")))
	}
	return lines
}

// branches lists a route's choices, with its default as "otherwise".
func (s plannedStep) branches() []ir.Branch {
	if s.Route == nil {
		return nil
	}
	if s.Route.Default == "" {
		return s.Route.When
	}
	return append(slices.Clip(s.Route.When), ir.Branch{Match: "otherwise", Step: s.Route.Default})
}

// mermaid draws the steps. Nodes are numbered, since an id such as "end" is
// Mermaid's own, and an author's text appears only inside labels.
func mermaid(steps []plannedStep) string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	node := make(map[string]int, len(steps))
	shapes := map[string]string{"unit": `["%s"]`, "map": `[["%s"]]`, "route": `{"%s"}`, "approval": `(["%s"])`}
	severalJobs := steps[0].Job != steps[len(steps)-1].Job
	for i, s := range steps {
		node[s.ID] = i
		if severalJobs && (i == 0 || steps[i-1].Job != s.Job) {
			fmt.Fprintf(&b, "  subgraph j%d [\"%s\"]\n", i, mermaidLabel(s.Job))
		}
		label := mermaidLabel(s.Title)
		if s.Gate != nil {
			label += " (gate)"
		}
		fmt.Fprintf(&b, "  s%d"+shapes[s.Kind]+"\n", i, label)
		if severalJobs && (i+1 == len(steps) || steps[i+1].Job != s.Job) {
			b.WriteString("  end\n")
		}
	}
	chosen := map[[2]string]bool{}
	for i, s := range steps {
		for _, need := range s.Needs {
			if !chosen[[2]string{need, s.ID}] {
				fmt.Fprintf(&b, "  s%d --> s%d\n", node[need], i)
			}
		}
		for _, branch := range s.branches() {
			chosen[[2]string{s.ID, branch.Step}] = true
			fmt.Fprintf(&b, "  s%d -.->|\"%s\"| s%d\n", i, mermaidLabel(branch.Match), node[branch.Step])
		}
	}
	return b.String()
}

// mermaidLabel writes all but plain words as Mermaid's entity codes.
func mermaidLabel(text string) string {
	var b strings.Builder
	for _, r := range cmp.Or(strings.Join(strings.Fields(text), " "), "(empty)") {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -_.,/", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
