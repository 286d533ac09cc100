package task

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
	"akm/ir"
)

// optionKeys are at the top level in version 4, and under `akm` in version 3.
var optionKeys = strings.Fields("schedule description when_to_use tags agent engine model inference tools timeout redact maxSteps maxRetries")

func (t *Task) readOptions(n *yamldoc.Node) {
	t.Description, t.WhenToUse = text(n.Get("description")), text(n.Get("when_to_use"))
	for _, tag := range n.Get("tags").Items(0, maxItems) {
		t.Tags = append(t.Tags, nonEmpty(tag))
	}
	for _, item := range n.Get("redact").Items(0, 32) {
		name := identifier(item, "variable")
		if slices.Contains(t.Redact, name) && name != "" {
			item.Fault("invalid-value", fmt.Sprintf(`"redact" names %.64s twice`, name), "Keep one of the two.")
		}
		t.Redact = append(t.Redact, name)
	}

	path, s := t.file.Path, &t.Settings
	s.Agent = yamlfield.Setting(path, n.Get("agent"), (*yamldoc.Node).Text)
	s.Engine = yamlfield.Setting(path, n.Get("engine"), (*yamldoc.Node).Text)
	s.Model = yamlfield.Setting(path, n.Get("model"), (*yamldoc.Node).Text)
	s.Inference = yamlfield.Setting(path, n.Get("inference"), values)
	s.Tools = yamlfield.Setting(path, n.Get("tools"), yamlfield.Tools)
	s.TimeoutMs = yamlfield.Setting(path, n.Get("timeout"), timeout)
	if t.Target.Kind != Command {
		*s = assets.Settings{TimeoutMs: s.TimeoutMs, Environment: s.Environment}
		t.warnUnused(n, "agent", "engine", "model", "inference", "tools")
	}

	t.MaxSteps = int(n.Get("maxSteps").Int(1, yamldoc.MaxInt))
	t.MaxRetries = int(n.Get("maxRetries").Int(0, yamldoc.MaxInt))
	if t.Target.Kind != Workflow {
		t.MaxSteps, t.MaxRetries = 0, 0
		t.warnUnused(n, "maxSteps", "maxRetries")
	}
}

// warnUnused is for keys that the format allows on any target.
func (t *Task) warnUnused(n *yamldoc.Node, keys ...string) {
	for _, key := range keys {
		if member := n.Get(key); member != nil && !member.Is(yamldoc.Null) {
			t.warn(member.Key.Line, "%q has no effect on a %s target", key, t.Target.Kind)
		}
	}
}

var (
	durationPattern = lazy.Regexp(`^(\d+)([mMhHdD])$`)
	unitMs          = map[string]float64{"m": 60e3, "h": 3600e3, "H": 3600e3, "d": 86400e3, "D": 86400e3, "M": 30 * 86400e3}
)

func timeout(n *yamldoc.Node) int64 {
	if n.Is(yamldoc.Number) {
		return n.Int(0, assets.MaxTimeoutMs)
	}
	m := durationPattern().FindStringSubmatch(n.Value)
	if m == nil {
		remedy := "Write 90000, 45m, 2h or 1d, or null for no limit."
		if ms, err := assets.ParseTimeout(n.Value); err == nil {
			remedy = fmt.Sprintf("Write timeout: %d", ms)
		}
		n.Must("a number of milliseconds, or whole minutes, hours or days", remedy)
		return 0
	}
	count, _ := strconv.ParseFloat(m[1], 64) // Too many digits give +Inf, which is refused below.
	ms := count * unitMs[m[2]]
	if ms > assets.MaxTimeoutMs {
		n.Must(fmt.Sprintf("at most %d ms, which is about 24 days", math.MaxInt32), `Minutes are "m"; "M" is 30 days. Write null for no limit.`)
		return 0
	}
	return int64(ms)
}

// text returns a String, which may be empty.
func text(n *yamldoc.Node) string {
	if !n.Expect(yamldoc.String) {
		return ""
	}
	return n.Value
}

func nonEmpty(n *yamldoc.Node) string {
	if n.Is(yamldoc.String) && n.Value == "" {
		return n.Text()
	}
	return text(n)
}

var identifierPattern = lazy.Regexp(`^[A-Za-z_]\w*$`)

// identifier returns the name even if it is ill spelt, so that its uses are not faults too.
func identifier(n *yamldoc.Node, what string) string {
	if n.Expect(yamldoc.String) && !identifierPattern().MatchString(n.Value) {
		n.Fault("invalid-name", fmt.Sprintf("%.64q is not a valid %s name", n.Value, what), `Use letters, digits and "_", starting with a letter or "_".`)
	}
	return n.Value
}

// values returns a Map's members as JSON.
func values(n *yamldoc.Node) map[string]ir.JSON {
	members := map[string]ir.JSON{}
	for _, member := range n.Members(maxMembers) {
		members[member.Key.Value] = member.JSON()
	}
	return members
}
