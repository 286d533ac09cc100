package workflow

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// An edge names a step or a job that must be done first, and says why.
type edge struct {
	Word
	verb string
}

// register adds a step to the graph, unless it has no id of its own.
func (r *reader) register(s *Step) bool {
	if first, taken := r.steps[s.ID]; taken {
		r.fault(s.Position, "duplicate-step-id", fmt.Sprintf("step id %.64q is already used on line %d", s.ID, r.listed[first].Line),
			fmt.Sprintf("Give each step in the %s an id of its own.", map[string]string{Markdown: "file", YAML: "job"}[r.w.Format]))
		return false
	}
	if s.ID == "" {
		return false
	}
	r.steps[s.ID] = len(r.listed)
	r.listed = append(r.listed, s)
	return true
}

// find returns the step with an id, or nil after a fault.
func (r *reader) find(id Word) *Step {
	i, known := r.steps[id.Text]
	if !known {
		r.unknown("step", id, r.ids, "Use the id of one of this workflow's steps.")
		return nil
	}
	return r.listed[i]
}

// link checks what the steps say of each other, and then orders them. Every
// edge joins two steps of one list, so all lists are sorted as one graph.
func (r *reader) link() {
	if r.count > MaxSteps {
		return // The steps past the limit would all be unknown.
	}
	r.ids = slices.Sorted(maps.Keys(r.steps))
	for _, s := range r.listed {
		for _, name := range s.named {
			r.need(s, name)
		}
		if s.Unit != nil && s.Unit.Session.Text != "" {
			r.branch(s, s.Unit.Session)
		}
	}
	for _, e := range r.expressions {
		r.check(e)
	}
	for _, s := range r.listed {
		for _, name := range s.targets {
			r.choose(s, name)
		}
	}
	names, edges := make([]string, len(r.listed)), make([][]edge, len(r.listed))
	for i, s := range r.listed {
		names[i], edges[i] = s.ID, s.after
		slices.Sort(s.SkipWith)
		s.SkipWith = slices.Compact(s.SkipWith)
	}
	if order := r.sort(names, r.steps, edges); len(r.source.Faults) == 0 {
		r.reduce(order, edges)
	}
}

// choose has one of a route's targets wait for the route.
func (r *reader) choose(route *Step, name Word) {
	switch target := r.find(name); {
	case target == nil:
	case target.parent != route.parent:
		r.fault(name.Position, "hidden-step", fmt.Sprintf("step %q is not in the same list as this route", name.Text),
			`Route to a step beside the route, or give that step an "if".`)
	case route.before(target):
		r.wait(target, route, name.Position, "is chosen by")
	default:
		r.fault(name.Position, "backward-route", fmt.Sprintf("step %q does not come after this route", name.Text),
			`Route to a later step. To repeat steps, put them in a "loop".`)
	}
}

func (p Position) less(q Position) bool {
	return p.Line < q.Line || p.Line == q.Line && p.Column < q.Column
}

func (s *Step) before(other *Step) bool { return s.less(other.Position) }

func (r *reader) unknown(kind string, name Word, known []string, remedy string) {
	if meant := r.suggest(name.Text, known); meant != "" {
		remedy = fmt.Sprintf("Did you mean %q?", meant)
	}
	r.fault(name.Position, "unknown-"+kind, fmt.Sprintf("there is no %s %.64q", kind, name.Text), remedy)
}

// sort returns the indexes of names, each after all that it has edges to and
// otherwise in the file's order. It reports the cycles that it meets.
func (r *reader) sort(names []string, index map[string]int, edges [][]edge) (order []int) {
	const unseen, done = 0, -1
	var (
		// depth is a node's place on the path, counting from 1, while it is there.
		depth = make([]int, len(names))
		path  []edge
		visit func(i int)
	)
	visit = func(i int) {
		depth[i] = len(path) + 1
		for _, e := range edges[i] {
			path = append(path, e)
			if next := index[e.Text]; depth[next] == unseen {
				visit(next)
			} else if depth[next] != done {
				r.cycle(path[depth[next]-1:])
			}
			path = path[:len(path)-1]
		}
		depth[i], order = done, append(order, i)
	}
	for i := range names {
		if depth[i] == unseen {
			visit(i)
		}
	}
	return order
}

// cycle reports a path that ends where it starts, at an edge that the author wrote.
func (r *reader) cycle(path []edge) {
	const shown = 12
	last := path[len(path)-1]
	var links []string
	for _, e := range path[:min(len(path), shown)] {
		links = append(links, e.verb+" "+e.Text)
	}
	if len(path) > shown {
		links = append(links, fmt.Sprintf("after %d more comes back to %s", len(path)-shown, last.Text))
	}
	at := path[max(0, slices.IndexFunc(path[:min(len(path), shown)], func(e edge) bool { return e.verb == "needs" }))]
	remedy := `Remove one of these from "needs".`
	if r.w.Format == Markdown {
		remedy += ` A step with no "needs" follows the one before it; "needs: []" frees it.`
	}
	r.fault(at.Position, "dependency-cycle", "a cycle can never start: "+last.Text+" "+strings.Join(links, ", which "), remedy)
}

// reduce sets each step's Needs to the graph's transitive reduction, which is
// the same however the order was written, and sorts each list of steps.
func (r *reader) reduce(order []int, edges [][]edge) {
	rank := make(map[string]int, len(order))
	ancestors := make([]big.Int, len(order)) // Bit sets of ranks: 6 MB at the step limit.
	for at, i := range order {
		s := r.listed[i]
		rank[s.ID] = at
		// Nearest first, so that an edge which another implies is already covered.
		slices.SortFunc(edges[i], func(a, b edge) int { return rank[b.Text] - rank[a.Text] })
		for _, e := range edges[i] {
			if set, need := &ancestors[at], rank[e.Text]; set.Bit(need) == 0 {
				set.Or(set, &ancestors[need]).SetBit(set, need, 1)
				s.Needs = append(s.Needs, e.Text)
			}
		}
		slices.Sort(s.Needs)
	}
	byRank := func(a, b *Step) int { return rank[a.ID] - rank[b.ID] }
	for _, job := range r.w.Jobs {
		slices.SortFunc(job.Steps, byRank)
	}
	for _, s := range r.listed {
		if s.Block != nil {
			slices.SortFunc(s.Block.Steps, byRank)
		}
	}
}
