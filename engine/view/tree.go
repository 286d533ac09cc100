package view

import (
	"context"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

// maxOpened is how many rounds or items of one step have all their steps in a tree.
const maxOpened = 10

// Branch is one line of a run's tree. It has one of Step, Block and Folded.
type Branch struct {
	// Depth counts the branches that it is under.
	Depth int
	Step  *Step
	Block *Block
	// Folded counts the completed rounds or items that are left out, and Of is the kind of their step.
	Folded int
	Of     ir.StepKind
	// Under is the path of the step that a Block, or those Folded, belong to.
	Under string
}

// Block is a round or an item. The paths of its steps begin with its ID and a slash.
type Block struct {
	ID     string
	Status Status
	// State is as in Unit.
	State string
	// Item is nil for a round.
	Item ir.JSON
}

// Tree returns the steps of a run, with each round and item over its own. Those that have
// completed are only counted, but for a loop's last round. A step that has failed, is
// blocked, waits or runs is always there, unless it is in one of those.
func (r *Report) Tree(ctx context.Context) ([]Branch, error) {
	t := treeBuilder{standing: r.standing(), blobs: history.ReadOnly(ctx, r.Source)}
	t.addSteps(r.State.Steps, 0, false)
	return t.branches, t.err
}

type treeBuilder struct {
	standing standing
	blobs    machine.Blobs
	branches []Branch
	err      error
}

// addSteps with terse leaves out the steps that are done or have not begun.
func (t *treeBuilder) addSteps(steps []*machine.Step, depth int, terse bool) {
	for _, st := range steps {
		if terse && !inTrouble(st) && (st.Status != machine.Pending || st.Start == nil) {
			continue
		}
		t.branches = append(t.branches, Branch{Depth: depth, Step: new(t.standing.step(st))})
		if st.Spec.Block != nil {
			t.addBlocks(st, depth+1, terse)
		}
	}
}

func (t *treeBuilder) addBlocks(st *machine.Step, depth int, terse bool) {
	kind := st.Spec.Kind()
	var open []*machine.Unit
	for i, u := range st.Units {
		if u.Status != machine.Completed || kind != ir.MapStep && i == len(st.Units)-1 {
			open = append(open, u)
		}
	}
	if folded := len(st.Units) - len(open); folded > 0 {
		t.branches = append(t.branches, Branch{Depth: depth, Folded: folded, Of: kind, Under: st.Path})
	}
	for i, u := range open {
		if kind == ir.BlockStep {
			t.addSteps(u.Frame.Steps, depth, terse)
			continue
		}
		block := &Block{ID: u.ID, Status: Status(u.Status), State: string(u.Status)}
		if u.Status == machine.Running {
			block.State = t.standing.unit(u).State()
		}
		if kind == ir.MapStep && t.err == nil {
			block.Item, t.err = u.Item(t.blobs)
		}
		t.branches = append(t.branches, Branch{Depth: depth, Block: block, Under: st.Path})
		t.addSteps(u.Frame.Steps, depth+1, terse || i >= maxOpened && u.Status != machine.Completed)
	}
}
