package config

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"akm/internal/jsondoc"
)

const (
	version        = "0.9.0"
	maxConcurrency = 64
)

func (d *decoder) settings(root field) {
	if f := root.get("configVersion"); !f.absent() && f.Text != version {
		d.warn(f, fmt.Sprintf("is not %q; the file is read as if it were", version))
	}
	defaults := d.object(root, "defaults")
	d.Defaults = Defaults{Engine: d.namedEngine(defaults.get("engine")), LLMEngine: d.namedLLM(defaults.get("llmEngine"))}
	if tools := defaults.get("tools"); !tools.absent() {
		d.Defaults.Tools = append([]string{}, d.texts(tools)...)
	}
	execution := d.object(root, "execution")
	d.AllowedTools = d.texts(execution.get("allowedTools"))
	d.SharedEnvBundles = d.texts(execution.get("sharedEnvBundles"))

	workflow := d.object(root, "workflow")
	d.Workflow = Workflow{
		JudgeEngine:           d.namedEngine(workflow.get("judgeEngine")),
		MaxConcurrency:        d.concurrency(workflow.get("maxConcurrency"), DefaultWorkflow().MaxConcurrency),
		DefaultMapConcurrency: d.concurrency(workflow.get("defaultMapConcurrency"), DefaultWorkflow().DefaultMapConcurrency),
	}
	output := d.object(root, "output")
	d.Output = Output{Format: d.oneOf(output.get("format"), Formats...), Detail: d.oneOf(output.get("detail"), Details...)}

	d.ModelAliases = map[string]map[string]Alias{}
	for _, f := range d.members(root.get("modelAliases")) {
		putFolded(d, d.ModelAliases, f, d.aliases(f))
	}
	d.notify(root.get("notify"))
	d.webhooks(root.get("webhooks"))
	d.scheduler(d.object(root, "scheduler"))
	d.Journal.Retention = d.retention(d.object(root, "journal").get("retention"))
}

func (d *decoder) concurrency(f field, fallback int) int {
	if !d.is(f, jsondoc.Number) {
		return fallback
	}
	v, _ := strconv.ParseFloat(f.Text, 64) // An overflow gives an infinity, which is clamped.
	clamped := min(max(math.Trunc(v), 1), maxConcurrency)
	if clamped != v {
		d.warn(f, fmt.Sprintf("is not a whole number from 1 to %d; %v is used", maxConcurrency, clamped))
	}
	return int(clamped)
}

func (d *decoder) scheduler(f field) {
	s := &d.Scheduler
	if !f.get("enabled").absent() {
		s.Enabled = []string{}
	}
	for _, entry := range d.items(f.get("enabled")) {
		if entry.Is(jsondoc.Object) {
			entry = d.require(entry, "ref", `"bundle//tasks/name"`)
		}
		if ref := d.text(entry); ref != "" {
			s.Enabled = append(s.Enabled, ref)
		}
	}
	s.Policy = d.policy(f, Policy{Overlap: "skip", CatchUp: "once"})
	s.Policies = map[string]Policy{}
	for _, entry := range d.members(f.get("policies")) {
		if d.is(entry, jsondoc.Object) {
			s.Policies[entry.Key] = d.policy(entry, s.Policy)
		}
	}
}

// PolicyKeys returns the keys of scheduler.policies that name a qualified ref,
// the most exact last: "x", "tasks/x" and "bundle//tasks/x".
func PolicyKeys(ref string) []string {
	_, id, _ := strings.Cut(ref, "//")
	_, name, _ := strings.Cut(id, "/")
	return []string{name, id, ref}
}

func (d *decoder) policy(f field, fallback Policy) Policy {
	return Policy{
		Overlap: cmp.Or(d.oneOf(f.get("overlap"), "skip", "allow"), fallback.Overlap),
		CatchUp: cmp.Or(d.oneOf(f.get("catchUp"), "once", "none"), fallback.CatchUp),
	}
}

// DefaultWorkflow returns the settings of a config that has no "workflow".
func DefaultWorkflow() Workflow {
	return Workflow{MaxConcurrency: maxConcurrency, DefaultMapConcurrency: 4}
}
