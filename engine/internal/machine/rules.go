package machine

import (
	"errors"
	"fmt"
	"slices"

	"akm/ir"
)

// RuleSet is a version of the rules.
//
// To change what is decided, put the new behaviour behind a method below that
// compares the version. If the current version has been released, first freeze
// its scenarios with `go test -run Scenarios -freeze`, and then raise Rules.
// Text for people may be reworded freely: see Event.withoutText.
type RuleSet int

// Rules is the version under which a new run is decided.
const Rules RuleSet = 2

// NewRun returns the first event of a run under the current rules.
func NewRun(id string, plan *ir.Plan) *RunStarted {
	return &RunStarted{ID: id, Rules: Rules, Requires: Rules, Plan: plan}
}

// check refuses a run that this version cannot decide.
func (e *RunStarted) check() error {
	switch {
	case e.Plan == nil || e.Plan.Version < 1 || e.Rules < 1:
		return errors.New("the first event has no plan, or no version")
	case e.Plan.Version > ir.Version:
		return fmt.Errorf("%w: plan format %d", ErrTooNew, e.Plan.Version)
	case e.Rules > Rules:
		return fmt.Errorf("%w: rules of version %d", ErrTooNew, e.Rules)
	}
	return nil
}

// releases reports whether a step that ended so lets those that need it start.
func (RuleSet) releases(e *StepFinished) bool {
	return e.Status == Completed || e.Status == Skipped && e.Reason != ReasonNeedsFailed && e.Reason != ReasonEarlierFailed
}

// tolerates reports whether a unit that ended so has null as its result, and
// does not fail its step.
func (r RuleSet) tolerates(u *Unit) bool {
	if u.Frame != nil {
		return u.Status == Failed && (u.Step.Spec.Block.ContinueOnError && !u.outOfTime() || u.toleratedInJob()) && !u.systemic() && !slices.Contains(PlanFaults, u.Reason)
	}
	return u.Status == Failed && (u.Spec().ContinueOnError && !u.outOfTime() || u.toleratedInJob()) && (r < 2 || !u.systemic())
}

// systemic reports whether the unit ended in a way that every other would meet too.
func (u *Unit) systemic() bool {
	reasons := []ir.Reason{ir.ReasonAuth, ir.ReasonRateLimit, ir.ReasonQuota, ir.ReasonPermissionDenied, ir.ReasonCheckout, ReasonBudget, ReasonTooManySteps, ReasonCancelled}
	_, report := u.cause()
	return slices.Contains(reasons, u.Reason) || report != nil && report.Systemic
}

// PlanFaults are the failures that follow from the plan, the params and the results
// that are kept. Trying again would meet them again.
var PlanFaults = []ir.Reason{ReasonReference, ReasonTaskInput, ReasonNoRoute, ReasonAltered, ReasonTooManySteps, ReasonUnsafePaste, ir.ReasonContextTooLarge}

// evaluatesExpressions has references read as expressions, in which the output
// of a skipped step, and a declared field that is absent, are null.
func (r RuleSet) evaluatesExpressions() bool { return r >= 2 }

// comparesNumbersByValue has a vote and a route take 4 and 4.0 for one number,
// and tell numbers apart by every digit.
func (r RuleSet) comparesNumbersByValue() bool { return r >= 2 }

// blocksOnStop has a unit with BlockOnInterrupt block when its attempt is
// stopped on purpose, as it does when that is lost.
func (r RuleSet) blocksOnStop() bool { return r >= 2 }

// redoesOnlyNamedItems has a rejected map keep the items that its schema or its
// judge did not name.
func (r RuleSet) redoesOnlyNamedItems() bool { return r >= 2 }

// allowsForAttemptsInFlight has a start count them against the caps on tokens and cost.
func (r RuleSet) allowsForAttemptsInFlight() bool { return r >= 2 }

// comparesEarlierWork has a fork run a step again if one that worked before it is gone or skipped.
func (r RuleSet) comparesEarlierWork() bool { return r >= 2 }

// namesAWorkerOnce has a claim leave out the worker of the claim before, which the first
// release would misread in an export.
func (r RuleSet) namesAWorkerOnce() bool { return r >= 2 }

// blocks reports whether the unit waits for a person when its attempt is cut short.
func (r RuleSet) blocks(u *Unit) bool {
	return u.Spec().BlockOnInterrupt && (r < 2 || u.Misfit().IsZero())
}

// blocksAtALimit reports whether a rate limit cut short an agent that must not
// be repeated, and that had begun its work.
func (r RuleSet) blocksAtALimit(a *Attempt) bool {
	return r >= 2 && r.blocks(a.Unit) && a.Spec().IsAgent() && a.Usage.Tokens() != nil
}
