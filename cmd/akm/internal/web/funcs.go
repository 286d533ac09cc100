package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/internal/terminal"
	"akm/ir"
)

// templateFuncs is what templates may call. Nothing here returns markup.
var templateFuncs = template.FuncMap{
	"runState": wording.RunState, "stepState": wording.StepState, "attemptState": attemptState, "tone": tone,
	"runTime": wording.RunTime, "stepTime": wording.StepTime, "attemptTime": wording.AttemptTimeSoFar, "between": between,
	"stamp": wording.Stamp, "relative": relative, "local": wording.LocalDeadlines,
	"model": wording.Model, "cost": wording.Cost, "spending": wording.Spending, "count": wording.Count, "verdict": wording.Verdict,
	"runName": runName, "name": wording.Name, "fullName": wording.FullName, "whereabouts": wording.Whereabouts,
	"fallback": wording.Fallback, "conversation": wording.Conversation,
	"runPath": runPath, "stepPath": stepPath, "attemptPath": attemptPath, "pathEscape": url.PathEscape,
	"clip": wording.Clip, "brief": brief, "params": app.ShownParams, "shortRef": shortRef, "pieces": pieces,
	"detail":  func(text string) string { return wording.Clip(maxDetail, terminal.Clean(wording.LocalDeadlines(text))) },
	"zone":    func() string { return time.Now().Format("MST") },
	"add":     func(a, b int) int { return a + b },
	"millis":  func(ms int64) string { return wording.Duration(time.Duration(ms) * time.Millisecond) },
	"rfc3339": func(t time.Time) string { return t.Format(time.RFC3339) },
}

func runPath(run string) string { return "/runs/" + url.PathEscape(run) }

func stepPath(run, step string) string { return runPath(run) + "/steps/" + url.PathEscape(step) }

// attemptPath is the step's own if attempt is zero.
func attemptPath(run, step string, attempt int) string {
	if attempt == 0 {
		return stepPath(run, step)
	}
	return fmt.Sprintf("%s?attempt=%d", stepPath(run, step), attempt)
}

func attemptState(a view.Attempt) string { return wording.AttemptState(a.Outcome, a.FailureReason) }

// tone names the colour and the icon of a state.
func tone(state string) string {
	switch state {
	case "completed":
		return "good"
	case "failed", "blocked", "damaged":
		return "bad"
	case wording.Tolerant:
		return "mixed"
	case "rejected":
		return "no"
	case "running", "stopping":
		return "busy"
	case "waiting", "queued":
		return "wait"
	case "interrupted", "lost", "missed":
		return "lost"
	case "skipped", "cancelled", "abandoned", "unstarted", "stopped":
		return "off"
	default:
		return "idle"
	}
}

// relative is coarse, so that a list is seldom sent again on its account.
func relative(t time.Time) string {
	ahead := time.Until(t)
	var amount string
	switch d := ahead.Abs(); {
	case d < time.Minute && ahead <= 0:
		return "just now"
	case d < time.Minute:
		amount = "under a minute"
	case d < time.Hour:
		amount = fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		amount = fmt.Sprintf("%d h", d/time.Hour)
	default:
		amount = fmt.Sprintf("%d days", d/(24*time.Hour))
	}
	if ahead > 0 {
		return "in " + amount
	}
	return amount + " ago"
}

func between(from, to *time.Time) string {
	if from == nil || to == nil {
		return ""
	}
	return wording.Duration(to.Sub(*from))
}

// brief is a value on one line.
func brief(value ir.JSON) string { return wording.Clip(160, wording.Text(value)) }

// shortRef leaves out the bundle.
func shortRef(ref string) string {
	if _, name, qualified := strings.Cut(ref, "//"); qualified {
		return name
	}
	return ref
}

// piece is a part of a message: words, or what stood between backticks.
type piece struct {
	Text string
	Code bool
}

func pieces(message string) (list []piece) {
	for i, text := range strings.Split(message, "`") {
		list = append(list, piece{text, i%2 == 1})
	}
	return list
}
