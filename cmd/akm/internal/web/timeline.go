package web

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
)

const (
	// maxLanes is how many of a step's overlapping attempts are drawn apart.
	maxLanes = 6
	// A step with more than maxBars has those of one colour merged where they are
	// within grain percent of each other, so a row's size does not grow with a map.
	maxBars, grain = 100, 0.4
	// trackHeight is in pixels.
	trackHeight  = 24.0
	maxIncidents = 30
)

// timeline is how a run's time was spent.
type timeline struct {
	Rows []row
	// Bands are the crashes and stops, which cross every row.
	Bands []bar
	Ticks []string
	// Shortened means that the scale is not even.
	Shortened bool
	// Incidents are the latest spans that need explaining, and Earlier counts the rest.
	Incidents []incident
	Earlier   int
}

// row is a branch of the run's tree. Only a step has bars.
type row struct {
	view.Branch
	Bars []bar
}

// maxIndent is the deepest that the style sheet indents a row.
const maxIndent = 6

// Indent is the row's depth, as far as there is room for it.
func (r row) Indent() int { return min(r.Depth, maxIndent) }

// bar has X and Width in percent, and Y and Height in pixels.
type bar struct {
	X, Width, Y, Height float64
	Tone, Title, Href   string
	lane, merged        int
}

type incident struct {
	At                     time.Time
	Tone, Step, Href, Text string
}

func newTimeline(run view.Run, tree []view.Branch, spans []view.Span, end time.Time) (t timeline) {
	scale := newScale(run.CreatedAt, end, spans)
	t.Shortened = scale.shortened
	for quarter := range 5 {
		t.Ticks = append(t.Ticks, roughly(scale.at(float64(quarter)/4).Sub(run.CreatedAt)))
	}
	byStep := map[string][]view.Span{}
	var notable []view.Span
	for _, s := range spans {
		for path := range outward(s.StepID) {
			byStep[path] = append(byStep[path], s)
		}
		if tone := spanTone(s); s.Answer != nil || tone != "good" && tone != "busy" && s.Outcome != "queued" {
			notable = append(notable, s)
		}
	}
	t.Bands = scale.bars(run.ID, byStep[""])
	names := map[string]string{}
	for _, branch := range tree {
		r := row{Branch: branch}
		if step := branch.Step; step != nil {
			r.Bars, names[step.ID] = scale.bars(run.ID, byStep[step.ID]), wording.FullName(*step)
		}
		t.Rows = append(t.Rows, r)
	}
	t.Earlier = max(0, len(notable)-maxIncidents)
	for _, s := range notable[t.Earlier:] {
		t.Incidents = append(t.Incidents, incident{s.From, spanTone(s), cmp.Or(names[s.StepID], s.StepID), spanPath(run.ID, s), tell(s)})
	}
	return t
}

// outward yields a step's path, and then that of each step around it.
func outward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && strings.Contains(path, "/") {
			path = path[:strings.LastIndexByte(path, '/')]
			last := strings.LastIndexByte(path, '/') + 1
			if suffix := strings.IndexAny(path[last:], "[#~"); suffix >= 0 {
				path = path[:last+suffix]
			}
		}
	}
}

func roughly(d time.Duration) string {
	if d >= 10*time.Second {
		d = d.Truncate(time.Second)
	}
	return wording.Duration(d)
}

func spanTone(s view.Span) string {
	if s.Answer != nil && !s.Answer.Approved {
		return "no"
	}
	switch s.Kind {
	case view.SpanAttempt:
		return tone(wording.AttemptState(s.Outcome, s.Reason))
	case view.SpanCrash:
		return "lost"
	case view.SpanStop:
		return "off"
	default:
		return "wait"
	}
}

func spanPath(run string, s view.Span) string {
	if s.StepID == "" {
		return ""
	}
	return attemptPath(run, s.StepID, s.Attempt)
}

// tell puts a span in words.
func tell(s view.Span) string {
	took, open := wording.Duration(s.To.Sub(s.From)), s.To.IsZero()
	wait := "waited " + took
	if open {
		wait = "is waiting"
	} else if s.To.After(time.Now()) {
		wait = "waits until " + wording.Stamp(s.To)
	}
	// An item goes by its own number. That of its attempt would look like another item's.
	subject := cmp.Or(s.Label, fmt.Sprintf("attempt #%d", s.Attempt))
	if s.Label != "" {
		wait = s.Label + " " + wait
	}
	switch {
	case s.Kind == view.SpanCrash && open:
		return "The process that drove the run was lost"
	case s.Kind == view.SpanCrash:
		return "The process that drove the run was lost; another took over " + took + " after its last record"
	case s.Kind == view.SpanStop:
		return "The run was stopped, and resumed after " + took
	case s.Answer != nil:
		return strings.TrimSuffix(fmt.Sprintf("was %s after %s: %s", wording.Verdict(*s.Answer), took, wording.Clip(400, s.Answer.Comment)), ": ")
	case s.Kind == view.SpanApproval:
		return wait + " for approval"
	case s.Kind == view.SpanWait:
		return wait
	case s.Kind == view.SpanBackoff:
		return wait + " to retry"
	case s.Kind == view.SpanRateLimit:
		return wait + " on a rate limit"
	case s.Outcome == "lost":
		return subject + " was lost with its worker"
	case open:
		return subject + " is " + s.Outcome
	case wording.AttemptState(s.Outcome, s.Reason) == "stopped":
		return subject + " was stopped after " + took
	case s.Reason != "":
		return fmt.Sprintf("%s failed after %s: %s", subject, took, s.Reason)
	default:
		return fmt.Sprintf("%s %s in %s", subject, s.Outcome, took)
	}
}
