package config

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"akm/internal/jsondoc"
	"akm/internal/lazy"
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

// Journal holds the journal.* settings.
type Journal struct {
	// Retention is how long a run is kept once it is over. Zero keeps it for ever.
	Retention time.Duration
}

const day = 24 * time.Hour

var (
	ageForm = lazy.Regexp(`^(\d{1,5})([dhms])$`)
	// There is no "m": whoever took it for months would lose nearly every run.
	ageUnits = map[string]time.Duration{"d": day, "h": time.Hour, "s": time.Second}
)

func (d *decoder) retention(f field) time.Duration {
	if f.absent() {
		return 0
	}
	const remedy = `Write days, hours or seconds, like "90d" or "12h". Remove the key to keep every run.`
	match := ageForm().FindStringSubmatch(strings.ToLower(strings.TrimSpace(f.Text)))
	if !f.Is(jsondoc.String) || match == nil {
		d.fault(f, "invalid-value", "is not an age: a whole number up to 99999, and its unit", remedy)
		return 0
	}
	count, _ := strconv.Atoi(match[1]) // It is a few digits.
	if match[2] == "m" {
		d.fault(f, "invalid-value", `has the unit "m", which could be minutes or months`, remedy)
	} else if count == 0 {
		d.fault(f, "invalid-value", "is zero, which would keep no run", remedy)
	}
	return time.Duration(count) * ageUnits[match[2]]
}
