package machine

import (
	"fmt"
	"slices"

	"akm/ir"
)

// blockKind runs a list of steps once. The rest of this file also serves loops,
// and maps of blocks: each of their units is a Frame.
type blockKind struct{ unitKind }

func (blockKind) unit(*Step, int, Blobs) (ir.JSON, string, error) { return nil, "", nil }

// startBlock begins the step's next frame, and reports whether it decided anything.
func (d *decider) startBlock(st *Step) bool {
	if len(d.Instances)+len(st.inner.nodes) > ir.MaxInstances {
		return d.refuse(st, failure(ReasonTooManySteps, fmt.Errorf("a run is limited to %d steps, with each round and item counted", ir.MaxInstances)))
	}
	start := &BlockStarted{Step: st.Path, Index: len(st.Units)}
	item, id, err := st.kind.unit(st, start.Index, d.blobs)
	d.note(err)
	params, err := d.callParams(st, item)
	if err != nil {
		return d.refuse(st, failure(ReasonReference, err))
	}
	start.Item, start.Params = id, d.value(params)
	d.emit(start)
	return true
}

// callParams returns the params of the workflow that the step calls, or nil if it calls none.
func (d *decider) callParams(st *Step, item ir.JSON) (ir.JSON, error) {
	call := st.Spec.Callee()
	if call == nil {
		return nil, nil
	}
	in := d.scopeOf(st)
	in.item = item
	return d.bind(st, call.With, "param", in.whole)
}

// settleBlock gives the verdict on a frame in which nothing more can happen.
func (d *decider) settleBlock(f *Frame) {
	if d.callFailureHandler(f) {
		return
	}
	owner := f.Unit.Step
	e := &BlockFinished{Step: owner.Path, Index: f.Unit.Index, Status: Completed}
	var err error
	if fault := f.fault(); fault != nil {
		e.Status, e.Reason, e.Detail = fault.Status, fault.Result.Reason, fault.Result.Detail
		if len(fault.fatal) == 0 || fault.fatal[0].Frame == nil {
			e.Detail = joined(fault.Path, e.Detail)
		}
	} else if e.Output, err = d.blockOutput(f); err == nil && owner.Spec.Kind() == ir.LoopStep {
		e.Last, err = (&scope{decider: d, frame: f}).holds(owner.Spec.Loop.Until)
	}
	if err != nil {
		result := failure(ReasonReference, err)
		e.Status, e.Reason, e.Detail, e.Output = Failed, result.Reason, joined(f.Unit.ID, result.Detail), Value{}
	}
	d.emit(e)
}

func (d *decider) blockOutput(f *Frame) (Value, error) {
	block, in := f.Unit.Step.Spec.Block, &scope{decider: d, frame: f}
	switch {
	case slices.ContainsFunc(f.Steps, func(st *Step) bool { return !d.done(st) }):
		return Value{}, errDeadlock
	case block.Call != nil && len(block.Call.Outputs) > 0:
		return in.outputs(block.Call.Outputs)
	case block.Result != "":
		if large, ok := in.largeOutput(block.Result); ok {
			return large, nil
		}
		data, marks, err := in.resolve(block.Result)
		output := d.value(data)
		output.Altered = marks
		return output, err
	}
	for _, st := range slices.Backward(f.Steps) {
		if st.Status == Completed {
			return st.Result.Output, nil
		}
	}
	return null, nil
}

// BlockStarted makes the steps of a block, a round or an item.
type BlockStarted struct {
	Step  string `json:"step"`
	Index int    `json:"index"`
	// Item identifies a map's item by its value, for a fork.
	Item string `json:"item,omitempty"`
	// Params are those of a called workflow.
	Params Value `json:"params,omitzero"`
}

func (e *BlockStarted) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.underway() || st.inner == nil {
			return false
		}
		u := st.addUnit(st.Path+st.loopSuffix()+st.kind.pathPart(e.Index), e.Index)
		if u == nil {
			return false
		}
		u.Status, u.Frame = Running, &Frame{Unit: u, Start: e, layout: st.inner, checkout: s.checkoutOf(u)}
		st.inFlight++
		// A round comes after the rounds before it, and an item after no other.
		s.newFrame(u.Frame, st.afterRerun || st.ran && st.Spec.Kind() == ir.LoopStep)
		s.fileFrame(u.Frame)
		return true
	})
}

func (e *BlockStarted) describe(s *State) Description {
	st := s.byPath[e.Step]
	return Description{Step: st, Text: joined(st.kind.label(e.Index), "its steps begin")}
}

// BlockFinished ends a block, a round or an item, until it is reopened.
type BlockFinished struct {
	Step   string    `json:"step"`
	Index  int       `json:"index"`
	Status Status    `json:"status"`
	Output Value     `json:"output,omitzero"`
	Reason ir.Reason `json:"reason,omitempty"`
	Detail string    `json:"detail,omitempty"`
	// Last marks the round after which a loop's condition held.
	Last bool `json:"last,omitempty"`
}

func (e *BlockFinished) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		i := slices.IndexFunc(st.ended, func(u *Unit) bool { return u.Frame != nil && u.Index == e.Index })
		if i < 0 {
			return false
		}
		u := st.ended[i]
		st.ended, u.Frame.Result = slices.Delete(st.ended, i, i+1), e
		st.inFlight--
		if e.Last {
			st.Total = len(st.Units)
		}
		if e.Status == Completed && !u.Frame.ran && s.ReusableBy(st) != nil {
			st.Reused++
		}
		s.finishUnit(u, e.Status, e.Reason)
		return true
	})
}

func (e *BlockFinished) describe(s *State) Description {
	st := s.byPath[e.Step]
	return Description{Step: st, Text: joined(st.kind.label(e.Index), "its steps are "+string(e.Status)), Aside: string(e.Reason), Counts: st.Spec.Kind() == ir.MapStep}
}

func (e BlockFinished) withoutText() payload {
	e.Detail = ""
	return &e
}
