package machine

import (
	"slices"

	"akm/ir"
)

// outage is what a unit knows of one of its engines that would not serve.
type outage struct {
	// until is when a rate limit ends. It is zero if waiting is not known to help.
	until int64
	// waited marks a rate limit for which the unit has been parked since.
	waited bool
}

// unavailable reports whether the attempt's engine was over its limit, or down.
func (e *AttemptEnded) unavailable() bool {
	return e.Failure == ir.ReasonRateLimit || e.Failure == ir.ReasonQuota || e.Down
}

// fallBack gives a unit whose engine is unavailable the next one, or parks it for the first
// limit to end. It reports false if it can do neither.
func (d *decider) fallBack(a *Attempt) bool {
	u, report := a.Unit, a.Ended
	e := &UnitDeferred{Attempt: a.Number, For: ForFallback}
	if report.Failure == ir.ReasonRateLimit {
		e.LimitEnds = report.EndedAt + d.parkFor(a)
	}
	outages := u.outagesAfter(e)
	// Each is tried once between two waits, so that limits which keep ending cannot keep the unit going.
	if e.Choice = slices.IndexFunc(outages, func(o *outage) bool { return o == nil || o.waited && o.until <= d.tick.Now }); e.Choice >= 0 {
		d.emit(e)
		return true
	}
	for choice, o := range outages {
		if o.until != 0 && (e.Until == 0 || o.until < e.Until) {
			e.Choice, e.Until = choice, o.until
		}
	}
	if e.Until == 0 {
		return false
	}
	e.For, e.Until = ForRateLimit, max(e.Until, report.EndedAt+parkMs)
	if u.parkedMs+e.Until-report.EndedAt > a.Spec().MaxWaitMs {
		return false
	}
	d.emit(e)
	return true
}

// outagesAfter returns, for each of the unit's choices, its outage or nil, once its current one has failed.
func (u *Unit) outagesAfter(e *UnitDeferred) []*outage {
	outages := make([]*outage, 1+len(u.Step.Spec.Unit.Fallback))
	copy(outages, u.outages)
	outages[u.choice] = &outage{until: e.LimitEnds}
	return outages
}

func (u *Unit) hasFallback() bool { return !u.IsJudge() && len(u.Step.Spec.Unit.Fallback) > 0 }

// change moves the unit to the choice that a deferral names, and reports whether there is such a one.
func (u *Unit) change(e *UnitDeferred) bool {
	if !u.hasFallback() {
		return e.For == ForRateLimit && e.Choice == 0
	}
	u.outages = u.outagesAfter(e)
	for _, o := range u.outages {
		if o != nil && o.until != 0 && e.For == ForRateLimit {
			o.waited = true
		}
	}
	u.choice = e.Choice
	return e.Choice >= 0 && e.Choice < len(u.outages)
}

// firstChoice keeps a step's next loop on the engine that served the last, which has its conversation.
func (st *Step) firstChoice(index int) int {
	if index < len(st.previous) && st.previous[index].Status == Completed {
		return st.previous[index].choice
	}
	return 0
}

// Displaced returns the attempt whose engine would not serve, if that is why this one has a fallback.
func (a *Attempt) Displaced() *Attempt {
	for u := a.Unit; u != nil && a.choice != 0; u = u.inheritedFrom {
		for _, earlier := range slices.Backward(u.Attempts) {
			if earlier.Number < a.Number && earlier.choice != a.choice && earlier.Ended != nil && earlier.Ended.unavailable() {
				return earlier
			}
		}
	}
	return nil
}
