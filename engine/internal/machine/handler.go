package machine

import (
	"errors"
	"slices"
)

// A handler is a step whose condition calls failure(), cancelled() or always().
// When its needs are done it has its turn like any step. If a failure or a stop
// keeps them from being done, it is called: it has its turn all the same, one
// handler at a time. A called handler releases no step after it, and is reset
// when the run goes on, so that it has another turn. In a GitHub-shaped job, passOver
// calls those that come after a failure.

// Occasion is what a handler was called for.
type Occasion string

// The occasions.
const (
	OnFailure Occasion = "failure"
	OnStop    Occasion = "stop"
)

// HasHandlers reports whether any step of the plan is a handler.
func (s *State) HasHandlers() bool { return s.hasHandlers }

// callFailureHandler calls the next handler of a frame that has failed, and
// reports whether there was one.
func (d *decider) callFailureHandler(f *Frame) bool {
	return f.first(Failed) != nil && !f.handling() && !d.aborting && d.callHandler(f, OnFailure)
}

// callStopHandler calls the next handler of a run that is stopping, those of inner frames first.
func (d *decider) callStopHandler(f *Frame) bool {
	for _, st := range f.Steps {
		for i := 0; st.inner != nil && st.underway() && i < len(st.Units); i++ {
			if u := st.Units[i]; u.Status == Running && d.callStopHandler(u.Frame) {
				return true
			}
		}
	}
	return d.callHandler(f, OnStop)
}

func (d *decider) callHandler(f *Frame, on Occasion) bool {
	for _, st := range f.Steps {
		if st.callable() && (on == OnStop || st.unmet > 0 && st.inJob == nil) {
			d.emit(&HandlerCalled{Step: st.Path, On: on})
			return true
		}
	}
	return false
}

func (st *Step) callable() bool {
	return st.handler && st.Called == "" && st.Status == Pending && st.Start == nil
}

// handling reports whether a handler of the frame has been called and has not ended.
func (f *Frame) handling() bool {
	return slices.ContainsFunc(f.Steps, func(st *Step) bool { return st.Called != "" && st.Status == Pending })
}

// handling reports whether the step is a called handler, or is inside one.
func (st *Step) handling() bool {
	for at := range st.outward() {
		if at.Called != "" {
			return true
		}
	}
	return false
}

// spared reports whether the step goes on during a stop: as part of a handler that
// was called during that stop, or of one that has its turn and uses always().
func (s *State) spared(st *Step) bool {
	for at := range st.outward() {
		if at.calledInStop || at.always && (at.Start != nil || at.Called != "") {
			return !s.aborting
		}
	}
	return false
}

// HandlerCalled gives a handler its turn, though its needs are not done.
type HandlerCalled struct {
	Step string   `json:"step"`
	On   Occasion `json:"on"`
}

func (e *HandlerCalled) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.callable() {
			return false
		}
		if st.Called, st.calledInStop = e.On, s.Stopping != ""; st.calledInStop {
			s.calledInStop = append(s.calledInStop, st)
		}
		return true
	})
}

func (e *HandlerCalled) describe(s *State) Description {
	return Description{Step: s.byPath[e.Step], Text: "has its turn after the " + string(e.On)}
}

// endStop forgets a stop. The handlers that it called have another turn, unless a failure stands.
func (s *State) endStop() {
	for _, st := range s.calledInStop {
		if st.calledInStop = false; st.Called == OnStop {
			s.retire(st)
		}
	}
	s.Stopping, s.aborting, s.calledInStop = "", false, nil
}

// retire resets a called handler. One that is under way may have attempts in
// flight, so it waits for HandlersReset.
func (s *State) retire(st *Step) {
	if st.underway() {
		s.stale = append(s.stale, st)
	} else {
		s.reset(st)
	}
}

func (s *State) reset(st *Step) {
	s.revision++
	for _, u := range st.Units {
		if u.Frame != nil && u.Status == Running {
			u.Status, u.Reason = Failed, ReasonInterrupted
			u.Frame.Result = &BlockFinished{Status: Failed, Reason: ReasonInterrupted, Detail: "the run went on without it"}
			for _, inner := range u.Frame.Steps {
				inner.dropped = true
				s.reset(inner)
			}
		}
	}
	if !st.dropped || st.Status == Pending {
		st.Status, st.Start, st.Result, st.Called, st.loopsUsed, st.inFlight = Pending, nil, nil, "", 0, 0
		st.clearLoop()
		st.checkouts = nil
	}
	s.file(st)
}

// HandlersReset drops what unfinished handlers had done for a stop or a failure that is over.
type HandlersReset struct{}

func (*HandlersReset) apply(s *State) error {
	if s.busy() {
		return errors.New("handlers are reset while attempts are in flight")
	}
	for _, st := range s.stale {
		s.reset(st)
	}
	s.stale = nil
	return nil
}

func (*HandlersReset) describe(*State) Description {
	return Description{Text: "unfinished handlers are dropped, and will have another turn"}
}
