package machine

import (
	"cmp"
	"fmt"
	"slices"

	"akm/internal/lazy"
	"akm/ir"
)

// Workspace is where a run with ir.Plan.Workspace works.
type Workspace struct {
	// Repo is the top of the user's checkout, and Path that of the run's.
	Repo   string `json:"repo"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// Base is what the run's change is measured from. It is empty in a repository with no commit.
	Base string `json:"base,omitempty"`
	// Start is the checkpoint that the files start as, if that is not Base.
	Start string `json:"start,omitempty"`
}

// Change is what lies between two checkpoints. A checkpoint is the id of a git
// commit that holds all files of a checkout, less the ignored ones.
type Change struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Checkout is one of the working trees that a run's steps use: the user's own,
// the workspace, or that of an isolated step or item.
type Checkout struct {
	// Name is set for an isolated one, and unique in the run.
	Name string
	// InPlace marks the user's own, of which checkpoints are only a record.
	InPlace bool
	// Repo is the top of the user's checkout, once it is known.
	Repo string
	// Origin is the checkpoint that it started as, and Latest its last. If they
	// are empty, it starts from HEAD.
	Origin, Latest string
	// Also is merged in when it is made, for a step that follows several isolated ones.
	Also []Change
	// Used marks one that has existed on disk, and Merged one whose work has been merged back.
	Used, Merged bool
	// Edits are the changes made in it that have not been rewound, in order.
	Edits []*Edit

	latestAt int64
	// follows has the isolated checkouts that it started from.
	follows []*Checkout
	// open has the attempts in flight in it, and last is the unit that used it last.
	open []*Attempt
	last *Unit
}

// Edit is a change to a checkout, and who made it.
type Edit struct {
	Change
	Step *Step
	// Unit is the key of the step's unit, or empty if it belongs to the whole step.
	Unit string
	// Attempt is nil for a merge, or for what a fork took from its parent.
	Attempt *Attempt
}

// AttemptFiles is what a worker saw of an attempt's checkout.
type AttemptFiles struct {
	Repo string `json:"repo"`
	// After is empty if the checkpoint failed. TakenAt is when that was begun, in Unix nanoseconds.
	Before  string `json:"before"`
	After   string `json:"after,omitempty"`
	TakenAt int64  `json:"takenAt,omitempty"`
	Changed bool   `json:"changed,omitempty"`
	// Rewound is the earlier attempt whose changes were undone first, and Includes the
	// one whose changes lie between Before and After too, since this one went on from it.
	Rewound  int `json:"rewound,omitempty"`
	Includes int `json:"includes,omitempty"`
}

// Root returns the workspace, or else the user's own checkout.
func (s *State) Root() *Checkout { return s.root.checkout }

// Checkout returns where the frame's steps work, unless they are isolated.
func (f *Frame) Checkout() *Checkout { return f.checkout }

// Repo returns the top of the user's checkout, if the run has any checkpoint of it.
func (s *State) Repo() string {
	for _, c := range s.Checkouts {
		if c.Repo != "" {
			return c.Repo
		}
	}
	if s.Parent != nil {
		return s.Parent.Repo
	}
	return ""
}

func (s *State) newRoot() *Checkout {
	root := &Checkout{InPlace: true}
	if w := s.Workspace; w != nil {
		root = &Checkout{Repo: w.Repo, Origin: w.Base, Latest: cmp.Or(w.Start, w.Base)}
	}
	s.Checkouts = []*Checkout{root}
	return root
}

var unfitForAName = lazy.Regexp(`[^\w-]+`)

// checkoutOf returns where a unit works, and makes that if it is the first to.
func (s *State) checkoutOf(u *Unit) *Checkout {
	st, index, name := u.Step, 0, u.Step.Path
	if st.Spec.Kind() == ir.MapStep {
		index, name = u.Index, fmt.Sprint(name, "-", u.Index)
	}
	if !st.Spec.Isolated() || index < 0 {
		return st.Frame.checkout
	}
	if c := st.checkouts[index]; c != nil {
		return c
	}
	c := &Checkout{Name: fmt.Sprintf("%d-%.100s", len(s.Checkouts), unfitForAName().ReplaceAllString(name, "-")), Repo: st.Frame.checkout.Repo}
	switch around := st.Frame.checkout; {
	case s.Workspace != nil:
		c.Origin, c.Latest = st.base, st.base
	case len(st.follows) > 0:
		c.Origin, c.Latest, c.follows = st.follows[0].Origin, st.follows[0].Latest, st.follows
		for _, other := range st.follows[1:] {
			c.Also = append(c.Also, Change{other.Origin, other.Latest})
		}
	case !around.InPlace:
		c.Origin, c.Latest = around.Origin, around.Latest
	}
	if st.checkouts == nil {
		st.checkouts = map[int]*Checkout{}
	}
	st.checkouts[index], s.Checkouts = c, append(s.Checkouts, c)
	return c
}

// handOnFiles tells a step that needs st which isolated checkouts it comes after.
// In a workspace it needs none, since their work has been merged.
func (s *State) handOnFiles(st, next *Step) {
	tips := st.follows
	if c := st.checkouts[0]; c != nil && c.Latest != "" && st.Spec.Kind() != ir.MapStep && s.Workspace == nil {
		tips = []*Checkout{c}
	}
	for _, tip := range tips {
		if !slices.ContainsFunc(next.follows, tip.leadsTo) {
			next.follows = append(slices.DeleteFunc(next.follows, func(c *Checkout) bool { return c.leadsTo(tip) }), tip)
		}
	}
}

func (c *Checkout) leadsTo(later *Checkout) bool {
	return c == later || slices.ContainsFunc(later.follows, c.leadsTo)
}

// Checkout returns the one whose files the attempt can change, if they are
// checkpointed around it. In the user's own checkout that is done only for an agent.
func (a *Attempt) Checkout() *Checkout {
	if u := a.Unit; a.Spec().IsAgent() || a.Spec().Request.Exec != nil && !u.checkout.InPlace {
		return u.checkout
	}
	return nil
}

// enter notes that a claimed attempt works in its checkout.
func (a *Attempt) enter() {
	c := a.Checkout()
	if c == nil {
		return
	}
	again := slices.ContainsFunc(a.Unit.Attempts, func(other *Attempt) bool { return other != a && other.Worker != nil })
	a.interleaved = again && (c.last != a.Unit || len(c.open) > 0)
	for _, other := range c.open {
		a.beside, other.beside = append(a.beside, other.Unit.Step), append(other.beside, a.Unit.Step)
	}
	c.open, c.last = append(c.open, a), a.Unit
}

// leave notes that the attempt has closed. A nil report has no checkpoint.
func (a *Attempt) leave(report *AttemptEnded) {
	c := a.Checkout()
	if c == nil || a.Worker == nil {
		return
	}
	c.open = slices.DeleteFunc(c.open, func(other *Attempt) bool { return other == a })
	if report == nil || report.Files == nil {
		return
	}
	files := report.Files
	c.Repo, c.Used, c.Origin = files.Repo, true, cmp.Or(c.Origin, files.Before)
	if replaced := cmp.Or(files.Rewound, files.Includes); replaced != 0 {
		c.Edits = slices.DeleteFunc(c.Edits, func(e *Edit) bool { return e.Attempt != nil && e.Attempt.Number == replaced })
	}
	if files.After == "" {
		a.Unit.Step.unrecorded = !c.InPlace
		return
	}
	if c.saw(files.After, files.TakenAt); files.Changed {
		edit := &Edit{Change: Change{files.Before, files.After}, Step: a.Unit.Step, Attempt: a}
		if !a.Unit.IsJudge() {
			edit.Unit = a.Unit.Key()
		}
		c.Edits = append(c.Edits, edit)
	}
}

// saw takes in a checkpoint. Reports can arrive out of order, and the one that was begun last holds the others' work.
func (c *Checkout) saw(checkpoint string, takenAt int64) {
	if takenAt >= c.latestAt {
		c.Latest, c.latestAt = checkpoint, takenAt
	}
}

// Undisturbed reports whether no other work has touched the attempt's checkout since
// an earlier attempt of its unit began.
func (a *Attempt) Undisturbed(since *Attempt) bool {
	return !slices.ContainsFunc(a.Unit.Attempts, func(other *Attempt) bool {
		return other.Number >= since.Number && len(other.beside) > 0 || other.Number > since.Number && other.interleaved
	})
}

// Rewindable reports whether no other work has touched the attempt's checkout
// since the unit's earlier attempts began.
func (a *Attempt) Rewindable() bool {
	for _, earlier := range slices.Backward(a.Unit.Attempts) {
		switch {
		case earlier != a && len(earlier.beside) > 0:
			return false
		case earlier != a && earlier.Ended != nil && earlier.Ended.Files != nil:
			// One that went on after other work has only a part of its unit's changes.
			return !earlier.interleaved || earlier.Why != AfterInterruption
		case earlier.interleaved:
			return false
		}
	}
	return true
}
