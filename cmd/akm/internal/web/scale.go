package web

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"akm/engine/view"
)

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
