package web

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"akm/engine/view"
	"akm/ir"
)

func TestAGraphShowsExactlyThePlansOrderAndNoStepCoversAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var job ir.Job
		var steps []view.Step
		after := map[[2]string]bool{}
		for i := range 1 + random.IntN(14) {
			spec := ir.Step{ID: fmt.Sprint("s", i)}
			for _, need := range steps {
				if random.IntN(4) == 0 {
					spec.Needs, after[[2]string{spec.ID, need.ID}] = append(spec.Needs, need.ID), true
					for _, earlier := range steps {
						after[[2]string{spec.ID, earlier.ID}] = after[[2]string{spec.ID, earlier.ID}] || after[[2]string{need.ID, earlier.ID}]
					}
				}
			}
			job.Steps, steps = append(job.Steps, spec), append(steps, view.Step{ID: spec.ID})
		}
		layers := arrange(&ir.Plan{Jobs: []ir.Job{job}}, steps)
		for _, s := range slices.Concat(layers...) {
			for _, other := range steps {
				if s.step != nil && leadsTo(s, other.ID) != after[[2]string{s.step.ID, other.ID}] {
					t.Fatalf("the way from %s to %s is drawn wrong in %v", other.ID, s.step.ID, job.Steps)
				}
			}
		}
		for _, d := range []direction{across, down} {
			g := layers.draw("run", d)
			d = g.Box
			for i, n := range g.Nodes {
				covers := func(o node) bool { return max(n.X-o.X, o.X-n.X) < d.Width && max(n.Y-o.Y, o.Y-n.Y) < d.Height }
				if len(g.Nodes) != len(steps) || n.X+d.Width > g.Width || n.Y+d.Height > g.Height || slices.ContainsFunc(g.Nodes[:i], covers) {
					t.Fatalf("%s is misplaced %s in %v", n.Step.ID, d.Name, job.Steps)
				}
			}
		}
	}
}

func leadsTo(s *slot, id string) bool {
	return slices.ContainsFunc(s.before, func(b *slot) bool { return b.step != nil && b.step.ID == id || leadsTo(b, id) })
}

var began = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)

func drawStep(end time.Duration, spans ...view.Span) timeline {
	return newTimeline(view.Run{CreatedAt: began}, []view.Branch{{Step: &view.Step{ID: "s"}}}, spans, began.Add(end))
}

func attempt(outcome string, from, to time.Duration) view.Span {
	return view.Span{Kind: view.SpanAttempt, StepID: "s", Outcome: outcome, From: began.Add(from), To: began.Add(to)}
}

func TestDaysOfWaitingLeaveRoomForTheWork(t *testing.T) {
	const wait = 72 * time.Hour
	got := drawStep(wait+2*time.Minute, attempt("completed", 0, time.Minute), attempt("completed", wait+time.Minute, wait+2*time.Minute))
	if bars := got.Rows[0].Bars; !got.Shortened || int(bars[0].Width) != 33 || int(bars[1].X) != 66 {
		t.Errorf("the bars are %+v", bars)
	}
	if want := []string{"0s", "45s", "36h1m0s", "72h1m15s", "72h2m0s"}; !slices.Equal(got.Ticks, want) {
		t.Errorf("the ticks are %q, want %q", got.Ticks, want)
	}
}

func TestAHugeMapIsAFewBarsWithItsFailureOnTop(t *testing.T) {
	var spans []view.Span
	for i := range time.Duration(ir.MaxMapItems) {
		spans = append(spans, attempt("completed", i*time.Second, (i+8)*time.Second))
	}
	spans[len(spans)/2].Outcome = "failed"
	bars := drawStep(ir.MaxMapItems*time.Second, spans...).Rows[0].Bars
	if top := bars[len(bars)-1]; len(bars) != maxLanes+1 || top.Tone != "bad" || int(top.X) != 50 {
		t.Errorf("there are %d bars, and the top one is %+v", len(bars), top)
	}
}
