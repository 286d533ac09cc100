package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
)

// slot is a place in a layer: a step, or the passage of an edge that skips the layer.
type slot struct {
	// step is nil for a passage.
	step   *view.Step
	layer  int
	before []*slot
	// taken is the one among before by which a route chose a step.
	taken *slot
	// rank orders a layer.
	rank float64
}

// layering is a graph whose every edge joins one layer to the next.
type layering [][]*slot

// arrange lays out the top-level ones among some steps, each of which comes after those that it needs.
// It leaves out an edge that a longer path implies, unless it is a route's branch.
func arrange(plan *ir.Plan, steps []view.Step) (layers layering) {
	slots := make(map[string]*slot, len(steps))
	for i := range steps {
		slots[steps[i].ID] = &slot{step: &steps[i]}
	}
	place := func(s *slot) {
		if s.layer == len(layers) {
			layers = append(layers, nil)
		}
		layers[s.layer] = append(layers[s.layer], s)
	}
	ancestors := map[*slot]map[*slot]bool{}
	// onward has a step, then its passages, one to a layer. All its edges share them.
	onward := map[*slot][]*slot{}
	// routes has, by a step's id, those that can choose it.
	routes := map[string][]string{}
	for path, spec := range plan.Places() {
		s := slots[path]
		if s == nil || s.step.Parent != "" {
			continue
		}
		var needs []*slot
		implied := map[*slot]bool{}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.Needs, routes[path])))) {
			if need := slots[id]; need != nil {
				needs, s.layer = append(needs, need), max(s.layer, need.layer+1)
				for ancestor := range ancestors[need] {
					implied[ancestor] = true
				}
			}
		}
		for _, need := range needs {
			if implied[need] && !slices.Contains(routes[path], need.step.ID) {
				continue
			}
			implied[need] = true
			for need.layer+len(onward[need]) < s.layer {
				last := onward[need][len(onward[need])-1]
				passage := &slot{layer: last.layer + 1, before: []*slot{last}}
				onward[need] = append(onward[need], passage)
				place(passage)
			}
			way := onward[need][:s.layer-need.layer]
			s.before = append(s.before, way[len(way)-1])
			for i, next := range append(slices.Clone(way[1:]), s) {
				if need.step.Chosen == path {
					next.taken = way[i]
				}
			}
		}
		if route := spec.Route; route != nil {
			for _, branch := range append(slices.Clone(route.When), ir.Branch{Step: route.Default}) {
				routes[branch.Step] = append(routes[branch.Step], path)
			}
		}
		ancestors[s], onward[s] = implied, []*slot{s}
		place(s)
	}
	layers.untangle()
	return layers
}

// untangle puts each slot near those before it, so that few edges cross.
func (layers layering) untangle() {
	for _, layer := range layers {
		for _, s := range layer {
			for _, b := range s.before {
				s.rank += b.rank / float64(len(s.before))
			}
		}
		slices.SortStableFunc(layer, func(a, b *slot) int { return cmp.Compare(a.rank, b.rank) })
		for i, s := range layer {
			s.rank = float64(i)
		}
	}
}

// direction is the way in which a graph's layers follow each other, with its sizes in pixels.
type direction struct {
	Name          string
	Width, Height int
	// layerGap is between layers, and slotGap within one.
	layerGap, slotGap int
	// letters is how many of a label fit.
	letters int
}

var (
	across = direction{Name: "across", Width: 184, Height: 52, layerGap: 36, slotGap: 14, letters: 19}
	down   = direction{Name: "down", Width: 156, Height: 52, layerGap: 26, slotGap: 8, letters: 15}
)

// turn maps a distance along the layers and one within a layer to x and y, and back.
func (d direction) turn(a, b int) (int, int) {
	if d.Name == down.Name {
		return b, a
	}
	return a, b
}

type graph struct {
	Box           direction
	Width, Height int
	Nodes         []node
	// Edges is an SVG path, and Taken one of those that routes chose.
	Edges, Taken string
}

type node struct {
	X, Y        int
	Step        view.Step
	Href, Label string
	// Progress is the length of a map's bar.
	Progress int
}

// Detail is the node's second line.
func (n node) Detail() string {
	detail, took := wording.StepState(n.Step), wording.StepTime(n.Step)
	switch isMap := n.Step.Kind == ir.MapStep && n.Step.UnitCount > 0; {
	case isMap && n.Step.FailedUnits > 0:
		return fmt.Sprintf("%d of %d failed", n.Step.FailedUnits, n.Step.UnitCount)
	case isMap:
		detail = fmt.Sprintf("%d/%d", n.Step.DoneUnits, n.Step.UnitCount)
	case n.Step.Tolerant:
		return "failed, went on"
	case n.Step.Chosen != "":
		return wording.Clip(16, n.Step.Summary)
	case n.Step.Status == view.Completed:
		return took
	}
	if took == "" || len(detail)+len(took) > 14 {
		return detail
	}
	return detail + " · " + took
}

// abridge cuts text to n letters. It keeps both ends, since the names in a run often begin alike.
func abridge(n int, text string) string {
	letters := []rune(text)
	if len(letters) <= n {
		return text
	}
	return string(letters[:n/2]) + "…" + string(letters[len(letters)-n/2+1:])
}

// margin leaves room for a focus ring.
const margin = 4

func (layers layering) draw(run string, d direction) graph {
	if d == down && !slices.ContainsFunc(layers, func(layer []*slot) bool { return len(layer) > 1 }) {
		// A single column leaves room for longer names.
		d.Width, d.letters = 260, 28
	}
	length, breadth := d.turn(d.Width, d.Height)
	room := func(s *slot) int {
		if s.step == nil {
			return 2 * d.slotGap
		}
		return breadth + d.slotGap
	}
	extents, widest := make([]int, len(layers)), 0
	for i, layer := range layers {
		for _, s := range layer {
			extents[i] += room(s)
		}
		widest = max(widest, extents[i])
	}
	g := graph{Box: d}
	g.Width, g.Height = d.turn(len(layers)*(length+d.layerGap)-d.layerGap+2*margin, widest-d.slotGap+2*margin)
	var edges, taken strings.Builder
	point := func(command string, along, within int) string {
		x, y := d.turn(along, within)
		return fmt.Sprintf("%s%d %d", command, x, y)
	}
	middles := map[*slot]int{}
	for i, layer := range layers {
		along, within := margin+i*(length+d.layerGap), margin+(widest-extents[i])/2
		for _, s := range layer {
			middle := within + (room(s)-d.slotGap)/2
			for _, b := range s.before {
				edge := point("M", along-d.layerGap, middles[b]) + point("C", along-d.layerGap/2, middles[b]) +
					point(" ", along-d.layerGap/2, middle) + point(" ", along, middle)
				if s.step == nil {
					edge += point("L", along+length, middle)
				}
				if edges.WriteString(edge); b == s.taken {
					taken.WriteString(edge)
				}
			}
			if s.step != nil {
				n := node{Step: *s.step, Href: stepPath(run, s.step.ID), Label: abridge(d.letters, wording.Name(*s.step))}
				n.X, n.Y = d.turn(along, within)
				if s.step.Kind == ir.MapStep && s.step.Status == view.Pending && s.step.UnitCount > 0 {
					n.Progress = (d.Width - 16) * s.step.DoneUnits / s.step.UnitCount
				}
				g.Nodes = append(g.Nodes, n)
			}
			middles[s], within = middle, within+room(s)
		}
	}
	g.Edges, g.Taken = edges.String(), taken.String()
	return g
}
