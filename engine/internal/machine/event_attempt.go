package machine

import (
	"cmp"
	"fmt"

	"akm/ir"
)

// AttemptClaimed binds an attempt to a worker, before it has any effect.
type AttemptClaimed struct {
	Attempt int `json:"attempt"`
	// Worker is left out if it is that of the claim before.
	Worker Process `json:"worker,omitzero"`
}

// Claim returns the fact that a worker has an attempt.
func (s *State) Claim(attempt int, worker Process) Event {
	if s.Rules.namesAWorkerOnce() && s.claimant != nil && *s.claimant == worker {
		worker = Process{}
	}
	return Event{AttemptClaimed: &AttemptClaimed{attempt, worker}}
}

func (e *AttemptClaimed) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		if s.open[a.Number] == nil || a.Worker != nil {
			return false
		}
		if s.claimant == nil || e.Worker != (Process{}) {
			s.claimant = &e.Worker
		}
		a.Worker, a.ClaimedAt, a.Unit.Status = s.claimant, s.UpdatedAt, Running
		a.Dir, a.lead = a.Spec().Request.Context.Dir, s.leadOf(a)
		a.enter()
		return true
	})
}

func (e *AttemptClaimed) describe(s *State) Description {
	worker := s.Attempts[e.Attempt-1].Worker
	return s.about(e.Attempt, fmt.Sprintf("claimed by %s:%d", worker.Machine, worker.PID))
}

// AttemptSent records a model request exactly as it went out. A second one, with a
// setting that was refused given another way, takes the place of the first.
type AttemptSent struct {
	Attempt int   `json:"attempt"`
	Sent    Value `json:"sent"`
}

func (e *AttemptSent) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		a.Sent = e.Sent
		return a.Worker != nil
	})
}

func (e *AttemptSent) describe(s *State) Description { return s.about(e.Attempt, "sent") }

// AttemptSpent is all that a running attempt has used so far.
type AttemptSpent struct {
	Attempt int      `json:"attempt"`
	Usage   ir.Usage `json:"usage"`
}

func (e *AttemptSpent) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		if s.open[a.Number] == nil || a.Worker == nil {
			return false
		}
		if !a.streamed {
			s.streaming++
		}
		a.Usage, a.streamed = e.Usage, true
		return true
	})
}

func (e *AttemptSpent) describe(s *State) Description {
	return s.about(e.Attempt, "reported its usage so far")
}

// AttemptHalted has a running attempt stopped.
type AttemptHalted struct {
	Attempt int `json:"attempt"`
	// For is ReasonCancelled for a leg of a matrix, and empty if the run is past a cap.
	For ir.Reason `json:"for,omitempty"`
}

func (e *AttemptHalted) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		a.Stopped = true
		return s.open[a.Number] != nil
	})
}

func (e *AttemptHalted) describe(s *State) Description {
	if e.For == ReasonCancelled {
		return s.about(e.Attempt, "is stopped, as "+cancelled.Detail)
	}
	return s.about(e.Attempt, "is stopped, as the run is past its budget")
}

// AttemptEnded is a worker's report.
type AttemptEnded struct {
	Attempt   int   `json:"attempt"`
	StartedAt int64 `json:"startedAt"`
	EndedAt   int64 `json:"endedAt"`
	// Failure is empty on success.
	Failure ir.Reason `json:"failure,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	// Mismatch marks a reply that arrived but did not fit its schema.
	Mismatch bool `json:"mismatch,omitempty"`
	// Transient marks a failure of the provider that is likely to pass, and
	// Systemic one that other units would meet too, such as a missing program.
	Transient bool `json:"transient,omitempty"`
	Systemic  bool `json:"systemic,omitempty"`
	// Down marks a provider that could not be reached, or could not serve.
	Down     bool     `json:"down,omitempty"`
	Output   Value    `json:"output,omitzero"`
	Stderr   string   `json:"stderr,omitempty"`
	ExitCode *int     `json:"exitCode,omitempty"`
	Usage    ir.Usage `json:"usage,omitzero"`
	Model    string   `json:"model,omitempty"`
	// ResetAt is when a rate limit or a transient failure ends, if the engine said.
	ResetAt int64         `json:"resetAt,omitempty"`
	Notices []ir.Notice   `json:"notices,omitempty"`
	Files   *AttemptFiles `json:"files,omitempty"`
	// Exports are the ir.Exports of a program in a job, if it has any.
	Exports Value `json:"exports,omitzero"`
}

func (e *AttemptEnded) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		if e.Usage != (ir.Usage{}) {
			a.Usage = e.Usage
		}
		if a.Worker == nil || !s.close(a, false) {
			return false
		}
		a.Ended = e
		a.leave(e)
		a.chargeJobs()
		s.measure(a)
		return true
	})
}

func (e *AttemptEnded) describe(s *State) Description {
	return s.about(e.Attempt, "ended: "+cmp.Or(string(e.Failure), "success"))
}

// AttemptLost says that no report will come and no process of it is left.
type AttemptLost struct {
	Attempt int `json:"attempt"`
	// Unstarted is set if the worker vouched that it never began.
	Unstarted bool `json:"unstarted,omitempty"`
}

func (e *AttemptLost) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool { return s.close(a, e.Unstarted) })
}

func (e *AttemptLost) describe(s *State) Description {
	if e.Unstarted {
		return s.about(e.Attempt, "never started")
	}
	return s.about(e.Attempt, "lost with its worker")
}

// close takes an attempt out of flight. One that never started costs nothing,
// and its unit needs no verdict.
func (s *State) close(a *Attempt, unstarted bool) bool {
	if s.open[a.Number] == nil {
		return false
	}
	u := a.Unit
	delete(s.open, a.Number)
	s.perEngine[engineName(a.Spec())]--
	u.Step.inFlight--
	a.leave(nil)
	a.ClosedAt, a.Unstarted = s.UpdatedAt, unstarted
	s.Usage = s.Usage.Add(a.Usage)
	for st := range u.Step.outward() {
		st.Usage = st.Usage.Add(a.Usage)
	}
	if a.streamed {
		s.streaming--
	}
	if unstarted {
		s.spent--
		u.wait(&UnitDeferred{})
	} else {
		u.Step.ended = append(u.Step.ended, u)
	}
	return true
}

func (s *State) about(attempt int, text string) Description {
	return Description{Attempt: s.Attempts[attempt-1], Text: text}
}
