package workflow

import (
	"fmt"
	"strings"

	"akm/assets"
	"akm/assets/internal/frontmatter"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/secret"
	"akm/ir"
	"akm/schemas"
)

var (
	frontmatterKeys = yamldoc.Keys{
		Known: strings.Fields(`params defaults budget workspace outputs steps type description tags when_to_use xrefs
			updated timestamp generated verified provenance status stale_after`),
		Refused: map[string]string{
			"name":  `Title the workflow with a "# " heading in the body.`,
			"title": `Title the workflow with a "# " heading in the body.`,
			"on":    "Triggers belong in a .yml workflow, or in a task that uses this one.",
			"jobs":  `Jobs belong in a .yml workflow. Here, list "steps".`,
		},
	}
	defaultsKeys = yamldoc.Keys{Known: strings.Fields("engine model llm tools timeout on_error max_wait fallback harness connection")}
	budgetKeys   = yamldoc.Keys{Known: strings.Fields("max_units max_tokens max_cost_usd")}
	outputKeys   = yamldoc.Keys{Known: strings.Fields("from schema")}
)

// divide returns where the frontmatter ends and the body starts, or zeros.
func divide(text string) (end, body int) {
	parts := frontmatter.Split(text)
	if parts.BodyLine <= 1 {
		return 0, 0
	}
	body = len(text) - len(parts.Body)
	return strings.LastIndexByte(text[:body-1], '\n') + 1, body
}

func (r *reader) markdown() {
	r.w.Format = Markdown
	text := r.source.Text
	end, start := divide(text)
	b := readBody(text, start)
	r.w.Title = b.title
	for _, s := range b.sections {
		if strings.HasPrefix(s.heading.Text, "Step:") {
			r.fault(s.heading.Position, "legacy-workflow-format", `this workflow is in AKM's old "## Step:" form`,
				`List each step's id under "steps:" in the frontmatter, head its section "## <id>", and rename "### Completion Criteria" to "### gate".`)
			return
		}
	}
	if end == 0 {
		message := "the file does not start with frontmatter"
		if frontmatter.Split(text).Unterminated {
			message = "the frontmatter is never closed"
		}
		r.fault(Position{1, 1}, "missing-frontmatter", message,
			`Put "steps:" between two lines of "---" at the top. "akm workflow create --print <name>" shows an example.`)
		return
	}
	root := r.source.Parse(end)
	if !root.Only(frontmatterKeys) {
		return
	}
	root.Get("type").Word("workflow")
	if n := root.Get("description"); n.Is(yamldoc.String) {
		r.w.Description = n.Value
	}
	r.params(root.Get("params"))
	r.defaults(root.Get("defaults"))
	r.budget(root.Get("budget"))
	r.w.Workspace = workspace(root.Get("workspace"))
	r.outputs(root.Get("outputs"))

	job := &Job{ID: "main"}
	r.w.Jobs = []*Job{job}
	sections := r.index(b)
	job.Steps = r.list(root.Require("steps", `List the steps, as in "steps: [{id: first}]".`), nil)
	if len(job.Steps) > 0 && r.count <= MaxSteps {
		r.attach(b, sections)
	}
}

func (r *reader) params(n *yamldoc.Node) {
	for _, member := range n.Members(maxParams) {
		var declared ir.JSON
		if required := member.Get("required"); required.Is(yamldoc.Bool) {
			required.Key.Fault("invalid-schema", "a param is never required", "Remove this key. A step that refers to a missing param fails.")
		} else {
			declared = yamlfield.Schema(member)
		}
		r.declare(member, declared)
	}
}

// declare adds a param. Its schema is nil if that has a fault.
func (r *reader) declare(n *yamldoc.Node, declared ir.JSON) {
	if r.w.Params == nil {
		r.w.Params = map[string]ir.JSON{}
	}
	name := map[string]nameRule{Markdown: paramName, YAML: inputName}[r.w.Format].read(n.Key)
	r.w.Params[name] = declared
	fallback := n.Get("default")
	if declared == nil || fallback == nil {
		return
	}
	if err := schemas.Validate(declared, fallback.JSON()); err != nil {
		fallback.Fault("invalid-default", fmt.Sprintf("the default of %q does not fit its schema: %v", name, err), "Change the default, or the schema.")
	}
	if fallback.Is(yamldoc.String) && secret.LooksSecret(name, fallback.Value) {
		r.w.warn(position(fallback), "the default of %q looks like a secret, and params are stored in clear; use an env asset", name)
	}
}

func (r *reader) defaults(n *yamldoc.Node) {
	if !n.Only(defaultsKeys) {
		return
	}
	r.w.Defaults = r.settings(n)
	r.defaultTools, r.w.Defaults.Tools = r.w.Defaults.Tools, assets.Setting[ir.Tools]{}
	r.continueOnError = n.Get("on_error").Word("fail", "continue") == "continue"
	r.fallback = fallbacks(n.Get("fallback"), true)
	if wait := n.Get("max_wait"); wait != nil {
		r.w.MaxWaitMs = duration(wait, 0, maxWaitMs)
	}
}

func (r *reader) budget(n *yamldoc.Node) {
	if !n.Only(budgetKeys) {
		return
	}
	cost, given := n.Get("max_cost_usd").Float()
	if given && cost <= 0 {
		n.Get("max_cost_usd").Must("more than 0", "Remove the key for no cap.")
	}
	r.w.Budget = ir.Budget{
		MaxUnits:   int(n.Get("max_units").Int(1, yamldoc.MaxInt)),
		MaxTokens:  n.Get("max_tokens").Int(1, yamldoc.MaxInt),
		MaxCostUSD: cost,
	}
}

func (r *reader) outputs(n *yamldoc.Node) {
	for _, member := range n.Members(maxOutputs) {
		name := outputName.read(member.Key)
		if !member.Only(outputKeys) {
			continue
		}
		if r.w.Outputs == nil {
			r.w.Outputs = map[string]ir.Output{}
		}
		r.w.Outputs[name] = ir.Output{
			From:   r.expression(member.Require("from", "Name a step's artifact, as in from: steps.report.output."), nil, asOutcome),
			Schema: yamlfield.Schema(member.Get("schema")),
		}
	}
}
