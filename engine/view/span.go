package view

import (
	"cmp"
	"slices"
	"time"

	"akm/engine/internal/machine"
	"akm/ir"
)

// SpanKind says what a Span was spent on.
type SpanKind string

// The kinds of span.
const (
	// SpanAttempt is an attempt in a worker's hands, or waiting for one. A lost
	// attempt's lasts until the loss was recorded.
	SpanAttempt   SpanKind = "attempt"
	SpanBackoff   SpanKind = "backoff"
	SpanRateLimit SpanKind = "rate limit"
	SpanApproval  SpanKind = "approval"
	SpanWait      SpanKind = "wait"
	// SpanCrash runs from a driver's last record to the next driver's first. The
	// driver was lost somewhere between.
	SpanCrash SpanKind = "crash"
	// SpanStop runs from a stop in good order, other than for a wait, to the resumption.
	SpanStop SpanKind = "stop"
)

// Span is a stretch of a run's time.
type Span struct {
	Kind SpanKind
	// StepID is empty for a crash or a stop.
	StepID string
	// Attempt is the one that ran, or that the wait followed.
	Attempt int
	// Label, Outcome and Reason are as in Attempt.
	Label, Outcome string
	Reason         ir.Reason
	// Answer is what ended a wait for an approval.
	Answer *Answer
	// To is zero while the span goes on. It may be yet to come, for a wait.
	From, To time.Time
}

// Spans returns how the run's time was spent, ordered by beginning. It reads no blob.
func (r *Report) Spans() []Span {
	s := r.State
	spans := make([]Span, 0, len(s.Attempts))
	add := func(span Span, from, to int64) {
		if s.Status == machine.Failed && span.Kind != SpanAttempt {
			// A run that has failed waits for nothing.
			to = min(cmp.Or(to, s.UpdatedAt), s.UpdatedAt)
		}
		if span.From = instant(from); to != 0 {
			span.To = instant(max(from, to))
		}
		spans = append(spans, span)
	}
	for _, a := range s.Attempts {
		span := Span{Kind: SpanAttempt, StepID: a.Unit.Step.Path, Attempt: a.Number, Label: a.Unit.Label(), Outcome: r.outcome(a)}
		from, to := max(a.ScheduledAt, a.ClaimedAt), a.ClosedAt
		if ended := r.ended(a); ended != nil {
			span.Reason, from, to = ended.Failure, cmp.Or(ended.StartedAt, from), cmp.Or(ended.EndedAt, to)
		}
		if !a.Unstarted {
			add(span, from, to)
		}
		if wait := a.Deferred; wait != nil && wait.Until != 0 {
			span.Kind, span.Outcome = SpanBackoff, ""
			if wait.For == machine.ForRateLimit {
				span.Kind = SpanRateLimit
			}
			add(span, to, wait.Until)
		}
	}
	for _, st := range s.Instances {
		span := Span{Kind: SpanApproval, StepID: st.Path}
		if st.Spec.Kind() == ir.WaitStep {
			span.Kind = SpanWait
		}
		if st.Waiting() {
			add(span, st.AskedAt, 0)
		} else if span.Kind == SpanWait && st.Start != nil {
			add(span, st.AskedAt, st.FinishedAt)
		}
		for _, given := range st.Answers {
			span.Answer = new(describeAnswer(given))
			add(span, given.AskedAt, given.AnsweredAt)
		}
	}
	for i, epoch := range s.Epochs {
		last, next := i == len(s.Epochs)-1, int64(0)
		if !last {
			next = s.Epochs[i+1].StartedAt
		}
		switch {
		case epoch.Stopped == nil && (!last || !r.Source.Alive(s.Driver.Driver)):
			add(Span{Kind: SpanCrash}, epoch.LastAt, next)
		case epoch.Stopped != nil && !last && !epoch.Stopped.Cause.IsWait():
			add(Span{Kind: SpanStop}, epoch.LastAt, next)
		}
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return a.From.Compare(b.From) })
	return spans
}

// Horizon is the time up to which there is something to tell of the run: the present
// while it is live or one of its attempts goes on, and else when the last thing happened.
func (r *Report) Horizon(run Run) time.Time {
	last := r.State.UpdatedAt
	for _, a := range r.State.OpenAttempts() {
		if ended := r.ended(a); ended != nil {
			last = max(last, ended.EndedAt)
		} else if r.outcome(a) == string(Running) {
			return time.Now()
		}
	}
	if run.Live() {
		return time.Now()
	}
	return instant(last)
}
