package machine

import (
	"cmp"
	"fmt"
	"slices"

	"akm/ir"
)

// layout is what all frames of one list of steps have in common.
type layout struct {
	nodes []node
	// holder gives, for each id that the list can see, the place of that step or
	// of the block or loop that has it inside.
	holder map[string]int
}

// node is a step of the plan, with what follows from the steps beside it.
type node struct {
	spec *ir.Step
	job  *ir.Job
	kind kind
	// inner is the layout of its block.
	inner      *layout
	dependents []int
	// routed marks the target of a route.
	routed bool
	// handler marks a condition that asks how the run is going, and always one that calls always().
	handler, always bool
	// jobHandler and jobAlways say the same of the condition of its job.
	jobHandler, jobAlways bool
}

// newLayout checks and links a list of steps, and all lists inside it.
func (s *State) newLayout(nodes []node, depth int) (l *layout, err error) {
	l = &layout{nodes: nodes, holder: make(map[string]int, len(nodes))}
	for i := range nodes {
		n := &nodes[i]
		if _, taken := l.holder[n.spec.ID]; taken || !n.spec.WellFormed() || depth > ir.MaxNesting {
			return nil, fmt.Errorf("step %q of the plan is malformed", n.spec.ID)
		}
		l.holder[n.spec.ID], n.kind = i, kinds[n.spec.Kind()]
		if n.spec.If != "" {
			condition, err := s.parse(n.spec.If)
			if err != nil {
				return nil, fmt.Errorf("the condition of step %q is malformed: %w", n.spec.ID, err)
			}
			n.always = condition.Calls("always")
			n.handler = n.always || condition.Calls("failure") || condition.Calls("cancelled")
			s.hasHandlers = s.hasHandlers || n.handler
		}
		if n.spec.Block == nil {
			continue
		}
		if n.inner, err = s.newLayout(nodesOf(n.spec.Block.Steps, n.job), depth+1); err != nil {
			return nil, err
		}
		if n.spec.Kind() != ir.MapStep && n.spec.Callee() == nil {
			for id := range n.inner.holder {
				l.holder[id] = i
			}
		}
	}
	return l, cmp.Or(s.markJobHandlers(nodes), l.link())
}

func (l *layout) link() error {
	for i, n := range l.nodes {
		for k, id := range slices.Concat(n.spec.Needs, n.spec.Targets()) {
			switch other := &l.nodes[l.holder[id]]; {
			case other.spec.ID != id:
				return fmt.Errorf("step %q names %q, which the plan lacks", n.spec.ID, id)
			case k < len(n.spec.Needs):
				other.dependents = append(other.dependents, i)
			default:
				other.routed = true
			}
		}
	}
	return nil
}

func nodesOf(steps []ir.Step, job *ir.Job) []node {
	nodes := make([]node, len(steps))
	for i := range steps {
		nodes[i] = node{spec: &steps[i], job: job}
	}
	return nodes
}
