package machine

import (
	"fmt"
	"slices"

	"akm/ir"
)

// UnitScheduled creates an attempt. Attempts count from 1 over the whole run.
type UnitScheduled struct {
	Attempt int    `json:"attempt"`
	Step    string `json:"step"`
	Index   int    `json:"index"`
	Unit    string `json:"unit"`
}

func (e *UnitScheduled) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.underway() || e.Attempt != len(s.Attempts)+1 {
			return false
		}
		var u *Unit
		if i := slices.IndexFunc(st.deferred, func(u *Unit) bool { return u.Index == e.Index }); i >= 0 {
			u = st.deferred[i]
			st.deferred = slices.Delete(st.deferred, i, i+1)
		} else if st.Spec.Unit == nil {
			return false
		} else if u = st.addUnit(e.Unit, e.Index); u == nil {
			return false
		} else if u.choice = st.firstChoice(e.Index); u.choice != 0 {
			u.inheritedFrom = u.before()
		}
		if u.Attempts == nil {
			s.Units, u.checkout = append(s.Units, u), s.checkoutOf(u)
		}
		for at := st; at != nil && !u.IsJudge(); at = at.Owner() {
			at.ran, at.Frame.ran = true, true
		}
		a := &Attempt{Number: e.Attempt, Unit: u, Retry: u.retries, ScheduledAt: s.UpdatedAt, choice: u.choice, reshapes: !u.Misfit().IsZero()}
		u.Attempts, u.Deferred = append(u.Attempts, a), nil
		s.Attempts = append(s.Attempts, a)
		s.open[a.Number] = a
		s.perEngine[engineName(u.Spec())]++
		s.spent++
		st.inFlight++
		return true
	})
}

func (e *UnitScheduled) describe(s *State) Description { return s.about(e.Attempt, "scheduled") }

// UnitWithdrawn takes back an attempt that no worker has claimed.
type UnitWithdrawn struct {
	Attempt int `json:"attempt"`
}

func (e *UnitWithdrawn) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool { return s.close(a, true) })
}

func (e *UnitWithdrawn) describe(s *State) Description { return s.about(e.Attempt, "withdrawn") }

// Deferral is why a unit gets another attempt.
type Deferral string

// The deferrals.
const (
	ForRetry      Deferral = "retry"
	ForCorrection Deferral = "correction"
	ForRateLimit  Deferral = "rate_limit"
	ForFallback   Deferral = "fallback"
	// ForLoss follows an attempt whose outcome is unknown.
	ForLoss Deferral = "lost"
	// ForStop follows an attempt that was stopped on purpose.
	ForStop Deferral = "stopped"
)

// String words the deferral for people.
func (d Deferral) String() string {
	return map[Deferral]string{
		ForRetry:      "backing off",
		ForRateLimit:  "parked on a rate limit",
		ForFallback:   "falling back",
		ForCorrection: "asking again for a reply that fits the schema",
		ForLoss:       "the attempt was lost, and another follows",
		ForStop:       "stopped",
	}[d]
}

// UnitDeferred says that the attempt's unit will be tried again.
type UnitDeferred struct {
	Attempt int      `json:"attempt"`
	For     Deferral `json:"for"`
	Until   int64    `json:"until,omitempty"`
	// Choice is the engine that a unit with fallbacks has after a rate limit or an outage: zero
	// for its own, and then each fallback. LimitEnds is for the one that it had.
	Choice    int   `json:"choice,omitempty"`
	LimitEnds int64 `json:"limitEnds,omitempty"`
}

func (e *UnitDeferred) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		if (a.Ended == nil && e.For != ForLoss && e.For != ForStop) || !takeEnded(a) {
			return false
		}
		u := a.Unit
		a.Deferred = e
		switch e.For {
		case ForRetry:
			u.tries = tries{retries: u.retries + 1, outages: u.outages}
		case ForCorrection:
			u.corrected, u.losses = a.Ended, 0
		case ForRateLimit, ForFallback:
			if !u.change(e) {
				return false
			} else if u.losses = 0; e.For == ForRateLimit {
				u.parks, u.parkedMs = u.parks+1, u.parkedMs+e.Until-a.Ended.EndedAt
			}
			s.spent--
		case ForLoss:
			u.losses++
		case ForStop:
		}
		u.wait(e)
		return true
	})
}

func (e *UnitDeferred) describe(s *State) Description {
	a := s.Attempts[e.Attempt-1]
	text := a.deferral()
	if e.For == ForRetry {
		text = fmt.Sprintf("%s; %s", a.Ended.Failure, text)
	}
	return Description{Attempt: a, Text: joined(a.Unit.Label(), text), News: true}
}

// deferral says why and how long the attempt's unit waits, with what the engine said of a limit.
func (a *Attempt) deferral() string {
	text := a.Deferred.For.String()
	if a.Deferred.For == ForFallback {
		text += " to " + a.Unit.spec(a.Deferred.Choice).Server()
	}
	if a.Deferred.Until != 0 {
		text += " until " + timestamp(a.Deferred.Until)
	}
	if a.Deferred.For == ForRateLimit || a.Deferred.For == ForFallback || a.Deferred.For == ForRetry && a.Ended.Transient {
		text = joined(text, oneLine(a.Ended.Detail))
	}
	return text
}

// UnitFinished says that the attempt was its unit's last.
type UnitFinished struct {
	Attempt int       `json:"attempt"`
	Status  Status    `json:"status"`
	Reason  ir.Reason `json:"reason,omitempty"`
}

func (e *UnitFinished) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		if (a.Ended == nil && (e.Status != Blocked || e.Reason != ReasonInterrupted)) || !takeEnded(a) {
			return false
		}
		s.finishUnit(a.Unit, e.Status, e.Reason)
		return true
	})
}

func (s *State) finishUnit(u *Unit, status Status, reason ir.Reason) {
	st := u.Step
	u.Status, u.Reason = status, reason
	switch u.tolerated = s.Rules.tolerates(u); {
	case status != Completed && !u.tolerated && !u.rejects():
		st.fatal, s.hasFailedLeg = append(st.fatal, u), s.hasFailedLeg || st.IsMatrix()
		st.halted = st.halted || !st.finishesAll() || u.IsJudge() || u.systemic() || reason == ReasonInterrupted
	case !u.IsJudge():
		st.Done++
	}
}

func (e *UnitFinished) describe(s *State) Description {
	a := s.Attempts[e.Attempt-1]
	return Description{Attempt: a, Status: e.Status, Text: "the unit is " + string(e.Status), Aside: string(e.Reason), Counts: a.Unit.Label() != ""}
}

// takeEnded removes the unit of a from those that await a verdict.
func takeEnded(a *Attempt) bool {
	st := a.Unit.Step
	i := slices.Index(st.ended, a.Unit)
	if i < 0 || a.Unit.Last() != a {
		return false
	}
	st.ended = slices.Delete(st.ended, i, i+1)
	return true
}
