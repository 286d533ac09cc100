package workflow

import (
	"strings"
	"time"

	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
	"akm/ir"
)

var (
	waitKeys = yamldoc.Keys{Known: strings.Fields("for until signal timeout on_error")}
	// No expression that starts with a digit gives a time.
	meantAsTime = lazy.Regexp(`^\d`)
)

// pause reads the `wait` of step, whose own mapping is n.
func (r *reader) pause(s *Step, step, n *yamldoc.Node) *ir.Wait {
	wait := &ir.Wait{}
	yamlfield.Exclude(step, "step-field-conflict", "a wait", "inputs", "gate")
	if !n.Only(waitKeys) {
		return wait
	}
	switch span, until, signal := n.Get("for"), n.Get("until"), n.Get("signal"); {
	case signal != nil:
		yamlfield.Exclude(n, "wait-field-conflict", `a wait for a signal, whose limit is "timeout"`, "for", "until")
		wait.Signal = signalName.read(signal)
		if timeout := n.Get("timeout"); timeout != nil {
			wait.TimeoutMs = duration(timeout, 1, maxWaitMs)
		} else {
			yamlfield.Exclude(n, "wait-field-conflict", `a wait with no "timeout"`, "on_error")
		}
		wait.ContinueOnError = n.Get("on_error").Word("fail", "continue") == "continue"
		return wait
	case span != nil:
		yamlfield.Exclude(n, "wait-field-conflict", `a wait with "for"`, "until")
		wait.ForMs = duration(span, 1, maxWaitMs)
	case until == nil:
		n.Fault("missing-key", `"wait" needs one of "for", "until" and "signal"`, "Write it as in wait: {for: 5m}.")
		return wait
	case !meantAsTime().MatchString(until.Value):
		wait.Until = r.expression(until, s, asData)
	default:
		if _, err := time.Parse(time.RFC3339, until.Value); err != nil {
			until.Must("a time with its zone, or an expression", "Write it as in 2030-01-31T09:00:00Z or 2030-01-31T09:00:00+01:00.")
		}
		wait.Until = ir.Expression("'" + until.Value + "'")
	}
	yamlfield.Exclude(n, "wait-field-conflict", "a wait for a time", "timeout", "on_error")
	yamlfield.Exclude(step, "step-field-conflict", "a wait for a time", "output")
	return wait
}
