package workflow

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"akm/assets/internal/yamldoc"
	"akm/internal/lazy"
)

// MaxSteps bounds the steps of a workflow, at any depth and with those of the workflows that it calls.
const MaxSteps = 10_000

const (
	maxParams    = 128
	maxOutputs   = 64
	maxTextBytes = 256 << 10

	defaultMaxWaitMs = int64(6 * time.Hour / time.Millisecond)
	maxWaitMs        = int64(365 * 24 * time.Hour / time.Millisecond)
	defaultBackoffMs = 1000
	maxBackoffMs     = int64(5 * time.Minute / time.Millisecond)
)

// A nameRule is the spelling of one kind of name.
type nameRule struct {
	what, code, remedy string
	pattern            func() *regexp.Regexp
}

var (
	idPattern  = lazy.Regexp(`^[A-Za-z_][\w-]*$`)
	varPattern = lazy.Regexp(`^[A-Za-z_]\w*$`)

	stepID     = nameRule{"step id", "invalid-step-id", idRemedy, idPattern}
	jobID      = nameRule{"job id", "invalid-job-id", idRemedy, idPattern}
	outputName = nameRule{"output name", "invalid-name", idRemedy, idPattern}
	signalName = nameRule{"signal name", "invalid-name", idRemedy, idPattern}
	inputName  = nameRule{"input name", "invalid-name", idRemedy, idPattern}
	secretName = nameRule{"secret name", "invalid-name", idRemedy, idPattern}
	paramName  = nameRule{"param name", "invalid-name", varRemedy, varPattern}
	variable   = nameRule{"variable name", "invalid-name", varRemedy, varPattern}
	queueName  = nameRule{"queue name", "invalid-name", `Use up to 128 letters, digits, "_" and "-".`, lazy.Regexp(`^[\w-]+$`)}
)

const (
	idRemedy  = `Use up to 128 letters, digits, "_" and "-", starting with a letter or "_".`
	varRemedy = `Use up to 128 letters, digits and "_", starting with a letter or "_".`
)

// read returns the name even if it is ill spelt, so that its uses are not faults too.
func (rule nameRule) read(n *yamldoc.Node) string {
	name, ok := n.Scalar()
	if ok && (len(name) > 128 || !rule.pattern().MatchString(name)) {
		n.Fault(rule.code, fmt.Sprintf("%.64q is not a valid %s", name, rule.what), rule.remedy)
	}
	return name
}

var (
	durationPattern = lazy.Regexp(`^(\d{1,16})(ms|s|m|h|d)?$`)
	unitMs          = map[string]float64{"": 1, "ms": 1, "s": 1e3, "m": 60e3, "h": 3600e3, "d": 86400e3}
)

// duration returns milliseconds, from least to most.
func duration(n *yamldoc.Node, least, most int64) int64 {
	m := durationPattern().FindStringSubmatch(n.Value)
	if m == nil {
		n.Must("a duration", "Write a whole number and a unit, as in 500ms, 45s, 10m, 2h or 1d.")
		return 0
	}
	count, _ := strconv.ParseFloat(m[1], 64) // The pattern admits only digits.
	ms := count * unitMs[m[2]]
	if ms < float64(least) || ms > float64(most) {
		n.Must(fmt.Sprintf("from %d to %d ms", least, most), "Choose a duration in that range.")
		return 0
	}
	return int64(ms)
}

// directory returns a path that cannot leave the run's directory by its
// spelling. Symbolic links are checked at dispatch.
func directory(n *yamldoc.Node) string {
	dir := n.Text()
	if path.IsAbs(dir) || strings.HasPrefix(dir, "~") || strings.Contains(dir, "\x00") ||
		slices.Contains(strings.Split(dir, "/"), "..") {
		n.Fault("working-directory-escape", n.Name()+" must stay inside the run's directory",
			`Write a relative path with no ".." or "~", or start the run elsewhere with --cwd.`)
	}
	if dir = path.Clean(dir); dir == "." {
		return ""
	}
	return dir
}

// argument returns text that can be handed to a process.
func argument(n *yamldoc.Node, limit int, remedy string) string {
	text, _ := n.Scalar()
	switch {
	case len(text) > limit:
		n.Fault("limit-exceeded", fmt.Sprintf("%s is longer than %d bytes", n.Name(), limit), remedy)
	case strings.Contains(text, "\x00"):
		n.Must("free of NUL characters", "Remove the NUL.")
	}
	return text
}

var expressionStart = lazy.Regexp(`\$\{\{`)

// refuseExpressions reports each "${{" under n, and marks the values that have
// one as faulty, so that they are not blamed again for what they fail to be.
func refuseExpressions(n *yamldoc.Node, except map[*yamldoc.Node]bool) {
	refuseExpressionsWith(n, except, "Write a literal value. A shell step finds the run's inputs as JSON in $AKM_PARAMS.")
}

func refuseExpressionsWith(n *yamldoc.Node, except map[*yamldoc.Node]bool, remedy string) {
	for s := range n.Strings() {
		if except[s] {
			continue
		}
		for at := range s.Matches(expressionStart()) {
			at.Fault("unsupported-github-expression", "an expression is not supported here", remedy)
			s.Kind = yamldoc.Invalid
		}
	}
}

// sentence makes one of a clause.
func sentence(clause string) string {
	return strings.ToUpper(clause[:1]) + clause[1:] + "."
}
