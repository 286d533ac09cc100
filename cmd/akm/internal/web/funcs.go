package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
)

// templateFuncs is what templates may call. Nothing here returns markup.
var templateFuncs = template.FuncMap{
	"runState": wording.RunState, "stepState": wording.StepState, "pretty": wording.Pretty,
	"outcome": wording.Outcome, "model": wording.Model, "cost": wording.Cost, "spending": wording.Spending, "count": wording.Count,
	"runPath": runPath, "stepPath": stepPath, "tone": tone, "stamp": stamp, "relative": relative,
	"runTime": runTime, "stepTime": stepTime, "attemptTime": attemptTime, "between": between,
	"clip": clip, "brief": brief, "shortRef": shortRef, "pieces": pieces, "ownID": wording.OwnID,
	"zone":    func() string { return time.Now().Format("MST") },
	"add":     func(a, b int) int { return a + b },
	"millis":  func(ms int64) string { return wording.Duration(time.Duration(ms) * time.Millisecond) },
	"ask":     func(run string, step view.Step) question { return question{run, step} },
	"rfc3339": func(t time.Time) string { return t.Format(time.RFC3339) },
}

// question is a step that waits for an answer.
type question struct {
	Run  string
	Step view.Step
}

func runPath(run string) string { return "/runs/" + url.PathEscape(run) }

func stepPath(run, step string) string { return runPath(run) + "/steps/" + url.PathEscape(step) }

// tone names the colour and the icon of a state.
func tone(state string) string {
	switch state {
	case "completed":
		return "good"
	case "failed", "blocked", "damaged":
		return "bad"
	case "running":
		return "busy"
	case "waiting", "queued":
		return "wait"
	case "interrupted", "lost", "missed":
		return "lost"
	case "skipped", "cancelled", "abandoned", "unstarted":
		return "off"
	default:
		return "idle"
	}
}

func stamp(t time.Time) string {
	if t = t.Local(); t.Year() != time.Now().Year() {
		return t.Format("Jan 2 2006, 15:04:05")
	}
	return t.Format("Jan 2, 15:04:05")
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

// soFar is in whole seconds, as a clock that is read once a second should be.
func soFar(since time.Time) string { return max(0, time.Since(since)).Truncate(time.Second).String() }

func runTime(run view.Run) string {
	if run.Activity == view.Working || run.Activity == view.Waiting {
		return soFar(run.CreatedAt)
	}
	return wording.Duration(run.UpdatedAt.Sub(run.CreatedAt))
}

func stepTime(step view.Step) string {
	if step.StartedAt != nil && (step.Activity == view.Working || step.Activity == view.Waiting) {
		return soFar(*step.StartedAt)
	}
	return wording.Took(step)
}

func attemptTime(a view.Attempt) string {
	if a.Outcome == string(view.Running) && a.StartedAt != nil {
		return soFar(*a.StartedAt)
	}
	return wording.AttemptTime(a)
}

func between(from, to *time.Time) string {
	if from == nil || to == nil {
		return ""
	}
	return wording.Duration(to.Sub(*from))
}

// clip cuts text to n characters.
func clip(n int, text string) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// brief is a value on one line.
func brief(value ir.JSON) string { return clip(160, wording.Text(value)) }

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
