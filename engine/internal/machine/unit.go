package machine

import (
	"fmt"

	"akm/ir"
)

// Unit is one piece of a step's work: the whole of it, a map's item, a loop's
// round, or a judge. It is done by attempts, or else by the steps of a Frame.
type Unit struct {
	ID     string
	Step   *Step
	Index  int
	Status Status
	Reason ir.Reason
	Frame  *Frame
	// Attempts is empty if there is a Frame, or the result is Reused from the fork's parent.
	Attempts []*Attempt
	Reused   Value
	// Deferred is set while the unit waits for its next attempt.
	Deferred *UnitDeferred

	// choice is the engine that it is on: zero for its own, and then each fallback.
	choice int
	// inheritedFrom is the unit of the loop before, if it began on the fallback that served that one.
	inheritedFrom *Unit
	// thread is its conversation in the fork's parent, if it is Reused.
	thread    *Thread
	checkout  *Checkout
	tolerated bool
	// reusedFailure stands for the attempts of a tolerated failure that a fork reuses.
	reusedFailure *AttemptEnded
	reusedExports Value
	tries
}

// tries is what a unit has used of its allowances. A reopening resets it.
type tries struct {
	retries, losses, parks int
	parkedMs               int64
	// corrected is the reply that did not fit its schema, once the unit has been asked again.
	corrected *AttemptEnded
	// outages has an entry for each choice, once one would not serve.
	outages []*outage
}

// Attempt is one dispatch of a unit.
type Attempt struct {
	Number int
	Unit   *Unit
	// Retry is how many retries came before it.
	Retry                            int
	ScheduledAt, ClaimedAt, ClosedAt int64
	// Worker is nil until it is claimed.
	Worker *Process
	// Dir is where it ran, which the plan no longer says once the run has moved.
	Dir  string
	Sent Value
	// Conversation is set once an agent's is known.
	Conversation *ir.Conversation
	lead
	// Ended is the report. A closed attempt without one was lost or Unstarted.
	Ended     *AttemptEnded
	Unstarted bool
	// Deferred is why another attempt followed it, if one was to.
	Deferred *UnitDeferred

	// Usage is what it reported at its end, or else last reported while it ran.
	Usage ir.Usage
	// Stopped marks an attempt that was halted, or was open when a stop was requested.
	Stopped bool

	// choice is the unit's when it was scheduled.
	choice int
	// reshapes marks one that only puts a Misfit into shape.
	reshapes bool
	// interleaved marks one before which another unit has used the checkout, since this unit's last attempt.
	interleaved bool
	streamed    bool
	// beside has the steps that worked in its checkout at the same time.
	beside []*Step
}

// IsJudge reports whether the unit judges its step's result.
func (u *Unit) IsJudge() bool { return u.Index < 0 }

// Label names the unit in a message about its step. It is empty unless it is
// one of several, and has no steps whose paths would name it.
func (u *Unit) Label() string {
	if u.IsJudge() || u.Frame != nil {
		return ""
	}
	return u.Step.kind.label(u.Index)
}

// itemUnit returns the unit of a map that this one is, or is inside of, or nil.
func (u *Unit) itemUnit() *Unit {
	if !u.IsJudge() && u.Step.Spec.Kind() == ir.MapStep {
		return u
	}
	return u.Step.Frame.nearest(ir.MapStep)
}

// Item returns what a unit works on, or nil outside a map.
func (u *Unit) Item(blobs Blobs) (ir.JSON, error) {
	if u = u.itemUnit(); u == nil || u.Step.Start == nil || u.Index >= u.Step.Start.Units {
		return nil, nil
	}
	item, _, err := u.Step.kind.unit(u.Step, u.Index, blobs)
	return item, err
}

// ItemIndex returns the place of that item in its list.
func (u *Unit) ItemIndex() int {
	if u = u.itemUnit(); u == nil {
		return 0
	}
	return u.Index
}

func (u *Unit) wait(e *UnitDeferred) {
	u.Status, u.Deferred = Pending, e
	u.Step.deferred = append(u.Step.deferred, u)
}

// Spec returns what the plan says of the unit, on the engine that it is on. It is nil if the unit has a Frame.
func (u *Unit) Spec() *ir.Unit { return u.spec(u.choice) }

// Spec returns what the plan says of the attempt's unit, on the engine that the attempt had.
func (a *Attempt) Spec() *ir.Unit { return a.Unit.spec(a.choice) }

func (u *Unit) spec(choice int) *ir.Unit {
	switch {
	case u.Index == JudgeIndex:
		return u.Step.Spec.Judge()
	case u.Index == CheckIndex:
		return u.Step.Spec.Check()
	case choice > 0:
		return u.Step.Spec.Unit.Fallback[choice-1]
	default:
		return u.Step.Spec.Unit
	}
}

// Correction is why the unit's last reply did not fit its schema, if it did not.
func (u *Unit) Correction() string {
	if u.corrected == nil {
		return ""
	}
	return u.corrected.Detail
}

// Misfit is that reply, if the unit is an agent whose work must not be repeated.
// Its next attempt then only puts the reply into shape.
func (u *Unit) Misfit() Value {
	if u.corrected == nil || !u.Spec().BlockOnInterrupt || !u.Spec().IsAgent() {
		return Value{}
	}
	return u.corrected.Output
}

// Retries counts the retries that the unit has been granted.
func (u *Unit) Retries() int { return u.retries }

// Last returns the unit's latest attempt.
func (u *Unit) Last() *Attempt { return u.Attempts[len(u.Attempts)-1] }

// report returns how the unit's latest attempt ended, or nil if that is not known.
func (u *Unit) report() *AttemptEnded {
	if u.Attempts == nil {
		return u.reusedFailure
	}
	return u.Last().Ended
}

// Output returns the unit's result, which is null unless it completed.
func (u *Unit) Output() Value {
	switch {
	case u.Status != Completed:
		return null
	case u.Frame != nil:
		return u.Frame.Result.Output
	case u.Attempts == nil:
		return u.Reused
	default:
		return u.Last().Ended.Output
	}
}

// Diagnostic explains why the unit failed or is blocked.
func (u *Unit) Diagnostic() string {
	switch {
	case u.Reason == "":
		return ""
	case u.Frame != nil:
		return u.Frame.Result.Detail
	case u.Reason != ReasonInterrupted:
		return u.report().Detail
	case u.Last().Ended != nil && u.Last().Ended.unavailable():
		return "a rate limit or an outage stopped the agent part of the way; check its effects, then resume to run it again: " + u.Last().Ended.Detail
	case u.Spec().BlockOnInterrupt:
		return "the attempt was interrupted and its outcome is unknown; check its effects, then resume to run it again"
	default:
		return fmt.Sprintf("%d attempts in a row were lost; resume to run it again", maxLosses)
	}
}

// UnitID is the unit's id with the suffix of a retry.
func (a *Attempt) UnitID() string {
	if a.Retry == 0 {
		return a.Unit.ID
	}
	return fmt.Sprintf("%s~r%d", a.Unit.ID, a.Retry)
}

// engineName is the key of perEngine, and is empty for an exec unit.
func engineName(u *ir.Unit) string {
	if u.Request.Engine == nil {
		return ""
	}
	return u.Request.Engine.Name
}
