package web

import (
	"fmt"
	"iter"
	"slices"
	"sort"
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

type row struct {
	Step view.Step
	Bars []bar
}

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

func newTimeline(run view.Run, steps []view.Step, spans []view.Span, end time.Time, busy bool) (t timeline) {
	spans = slices.Clone(spans)
	for i := range spans {
		if s := &spans[i]; !busy && s.Outcome == string(view.Running) {
			s.Outcome = "lost"
		}
	}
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
		if tone := spanTone(s); tone != "good" && tone != "busy" && s.Outcome != "queued" {
			notable = append(notable, s)
		}
	}
	t.Bands = scale.bars(run.ID, byStep[""])
	for _, step := range steps {
		t.Rows = append(t.Rows, row{step, scale.bars(run.ID, byStep[step.ID])})
	}
	t.Earlier = max(0, len(notable)-maxIncidents)
	for _, s := range notable[t.Earlier:] {
		t.Incidents = append(t.Incidents, incident{s.From, spanTone(s), s.StepID, spanPath(run.ID, s), tell(s)})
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
	switch s.Kind {
	case view.SpanAttempt:
		return tone(s.Outcome)
	case view.SpanCrash:
		return "lost"
	case view.SpanStop:
		return "off"
	default:
		return "wait"
	}
}

func spanPath(run string, s view.Span) string {
	switch {
	case s.StepID == "":
		return ""
	case s.Attempt == 0:
		return stepPath(run, s.StepID)
	default:
		return fmt.Sprintf("%s?attempt=%d", stepPath(run, s.StepID), s.Attempt)
	}
}

// tell puts a span in words.
func tell(s view.Span) string {
	took, open := wording.Duration(s.To.Sub(s.From)), s.To.IsZero()
	wait := "waited " + took
	if open {
		wait = "is waiting"
	} else if s.To.After(time.Now()) {
		wait = "waits until " + stamp(s.To)
	}
	switch {
	case s.Kind == view.SpanCrash && open:
		return "The process that drove the run was lost"
	case s.Kind == view.SpanCrash:
		return "The process that drove the run was lost; another took over " + took + " after its last record"
	case s.Kind == view.SpanStop:
		return "The run was stopped, and resumed after " + took
	case s.Kind == view.SpanApproval:
		return wait + " for approval"
	case s.Kind == view.SpanWait:
		return wait
	case s.Kind == view.SpanBackoff:
		return wait + " to retry"
	case s.Kind == view.SpanRateLimit:
		return wait + " on a rate limit"
	case s.Outcome == "lost":
		return fmt.Sprintf("attempt #%d was lost with its worker", s.Attempt)
	case open:
		return fmt.Sprintf("attempt #%d is %s", s.Attempt, s.Outcome)
	case s.Reason != "":
		return fmt.Sprintf("attempt #%d failed after %s: %s", s.Attempt, took, s.Reason)
	default:
		return fmt.Sprintf("attempt #%d %s in %s", s.Attempt, s.Outcome, took)
	}
}

// scale maps time to a share of the track. It is even, but for long stretches in
// which nothing ran: three days' wait for an approval would leave no room for the work.
type scale struct {
	// knots are in order, from the run's start to its end.
	knots     []knot
	shortened bool
}

type knot struct {
	at    time.Time
	drawn time.Duration
}

func newScale(start, end time.Time, spans []view.Span) (s scale) {
	if !end.After(start) {
		end = start.Add(time.Millisecond)
	}
	var idle [][2]time.Time
	covered, worked := start, end.Sub(start)
	rest := func(until time.Time) {
		if until.After(covered) {
			idle, worked = append(idle, [2]time.Time{covered, until}), worked-until.Sub(covered)
			covered = until
		}
	}
	for _, span := range spans {
		if span.Kind == view.SpanAttempt && span.Outcome != "lost" && span.Outcome != "queued" && span.From.Before(end) {
			if rest(span.From); span.To.IsZero() || span.To.After(end) {
				covered = end
			} else if span.To.After(covered) {
				covered = span.To
			}
		}
	}
	rest(end)
	longest := max(worked/2, time.Second)
	s.knots = []knot{{at: start}}
	extend := func(to time.Time, limit time.Duration) {
		if last := s.knots[len(s.knots)-1]; to.After(last.at) {
			s.knots = append(s.knots, knot{to, last.drawn + min(to.Sub(last.at), limit)})
		}
	}
	for _, stretch := range idle {
		if stretch[1].Sub(stretch[0]) > longest {
			extend(stretch[0], end.Sub(start))
			extend(stretch[1], longest)
			s.shortened = true
		}
	}
	extend(end, end.Sub(start))
	return s
}

// percent is 100 for the zero time, which ends an open span.
func (s scale) percent(t time.Time) float64 {
	i := sort.Search(len(s.knots), func(i int) bool { return s.knots[i].at.After(t) })
	if t.IsZero() || i == len(s.knots) {
		return 100
	} else if i == 0 {
		return 0
	}
	a, b := s.knots[i-1], s.knots[i]
	drawn := float64(a.drawn) + float64(b.drawn-a.drawn)*float64(t.Sub(a.at))/float64(b.at.Sub(a.at))
	return 100 * drawn / float64(s.knots[len(s.knots)-1].drawn)
}

// at returns the time at a share of the track.
func (s scale) at(share float64) time.Time {
	drawn := time.Duration(share * float64(s.knots[len(s.knots)-1].drawn))
	i := 1 + sort.Search(len(s.knots)-2, func(i int) bool { return s.knots[i+1].drawn >= drawn })
	a, b := s.knots[i-1], s.knots[i]
	return a.at.Add(time.Duration(float64(b.at.Sub(a.at)) * float64(drawn-a.drawn) / float64(b.drawn-a.drawn)))
}

// bars puts each span in the first lane that is free, or else the one that is free soonest.
func (s scale) bars(run string, spans []view.Span) (bars []bar) {
	type strand struct {
		lane int
		tone string
	}
	var ends []float64
	latest := map[strand]int{}
	for _, span := range spans {
		from, to := s.percent(span.From), s.percent(span.To)
		lane := slices.IndexFunc(ends, func(end float64) bool { return end <= from })
		if lane < 0 && len(ends) < maxLanes {
			lane, ends = len(ends), append(ends, 0)
		} else if lane < 0 {
			lane = slices.Index(ends, slices.Min(ends))
		}
		ends[lane] = max(ends[lane], to)
		key := strand{lane, spanTone(span)}
		if i, has := latest[key]; has && len(spans) > maxBars && from-(bars[i].X+bars[i].Width) < grain {
			bars[i].Width = max(bars[i].Width, to-bars[i].X)
			bars[i].merged++
			continue
		}
		latest[key] = len(bars)
		from = min(from, 100-grain)
		bars = append(bars, bar{X: from, Width: max(to-from, grain), Tone: key.tone, Title: tell(span), Href: spanPath(run, span), lane: lane})
	}
	for i := range bars {
		b, pitch := &bars[i], min(trackHeight/float64(len(ends)), 14)
		b.Y, b.Height = (trackHeight-pitch*float64(len(ends)))/2+pitch*float64(b.lane), pitch-1
		if b.merged > 0 {
			b.Title = fmt.Sprintf("%s, and %d more like it", b.Title, b.merged)
		}
	}
	// What went wrong is drawn last, so that nothing covers it.
	weight := map[string]int{"bad": 1, "lost": 1}
	slices.SortStableFunc(bars, func(a, b bar) int { return weight[a.Tone] - weight[b.Tone] })
	return bars
}
