package rig

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
)

// author writes a random flow.
type author struct {
	*rand.Rand
	flow Flow
	made int
}

// RandomFlow returns a graph of programs, model calls, agents, maps, routes, approvals,
// gates, conditions, handlers and waits, in blocks, loops and calls up to three deep.
func RandomFlow(random *rand.Rand, name string) Flow {
	a := &author{Rand: random, flow: Flow{Name: name}}
	a.flow.Steps = a.list(0, nil)
	return a.flow
}

// list writes steps, which may read the expressions that sees has.
func (a *author) list(depth int, sees []string) (steps []string) {
	sees = slices.Clone(sees)
	add := func(id, what string) {
		wiring := ""
		if len(sees) > 0 {
			wiring = fmt.Sprintf("inputs: [%s], ", pick(a.Rand, sees))
		}
		if a.IntN(3) == 0 {
			wiring += "needs: [], "
		}
		if a.IntN(8) == 0 {
			wiring += fmt.Sprintf(`if: "params.side == '%s'", `, a.side())
		}
		steps, sees = append(steps, id+", "+wiring+what), append(sees, "steps."+id+".output")
	}
	count := 1 + a.IntN(2)
	if depth == 0 {
		count = 4 + a.IntN(4)
	}
	for range count {
		a.made++
		id, nests := fmt.Sprint("s", a.made), depth < 3 && a.made < 16
		switch kind := a.IntN(24); {
		case kind < 2:
			add(id+"-list", Exec("20 list", Lists))
			each := randomUnit(a.Rand)
			if nests && depth < 2 && kind == 1 {
				each = List(a.list(depth+1, append(sees, "item"))...)
			}
			steps = append(steps, fmt.Sprintf("%s, map: {over: steps.%[1]s-list.output, concurrency: %d, fail_fast: %t, %s}", id, 2+a.IntN(3), a.IntN(2) == 0, each))
		case kind < 3:
			steps = append(steps,
				fmt.Sprintf("%s, route: {input: params.side, when: [{match: %s, step: %[1]s-a}], default: %[1]s-b}", id, a.side()),
				id+"-a, "+randomUnit(a.Rand), id+"-b, "+randomUnit(a.Rand))
		case kind < 5:
			add(id, fmt.Sprintf("%s, approval: %t}, %s", rubric, a.IntN(4) == 0, Model))
		case kind < 6:
			add(id, "approval: {}")
		case kind < 8:
			steps = append(steps, id+", "+pick(a.Rand, []string{"wait: {for: 150ms}", "wait: {until: 2020-01-01T00:00:00Z}", "wait: {signal: go}"}))
		case kind < 10:
			steps = append(steps, fmt.Sprintf("%s, if: %s(), %s", id, pick(a.Rand, []string{"always", "always", "failure", "cancelled"}), Exec("10 same")))
		case kind < 11:
			add(id, "on_error: continue, "+List(id+"-a, "+Exec("10 fails"), id+"-b, if: failure(), inputs: [run.error.reason], "+Exec("10 same")))
		case kind < 13 && nests:
			// A loop that needs three rounds runs out once.
			add(id, fmt.Sprintf("loop: {max: 2, until: loop.round == %d, %s}", 1+a.IntN(3), List(a.list(depth+1, append(sees, "loop.round"))...)))
		case kind < 15 && nests:
			add(id, pick(a.Rand, []string{"", `gate: {check: [step, "10", picky], max_loops: 2}, `})+List(a.list(depth+1, sees)...))
		case kind < 17 && nests:
			callee := Flow{Steps: a.list(depth+1, nil)}
			callee.Name = fmt.Sprint("callee", crc32.ChecksumIEEE([]byte(callee.String())))
			a.flow.Callees = append(a.flow.Callees, callee)
			steps, sees = append(steps, fmt.Sprintf("%s, unit: {uses: workflows/%s, with: {side: %s}}", id, callee.Name, a.side())), append(sees, "steps."+id+".output")
		default:
			add(id, randomUnit(a.Rand))
		}
	}
	return steps
}

func (a *author) side() string { return pick(a.Rand, []string{"left", "right"}) }

func randomUnit(random *rand.Rand) string {
	if kind := random.IntN(6); kind < 2 {
		return []string{Model, Agent}[kind]
	}
	args, more := fmt.Sprint([]int{0, 10, 50, 150, 400}[random.IntN(5)]), []string{}
	if random.IntN(3) == 0 {
		args += " child"
	}
	if random.IntN(6) == 0 {
		args += " big"
	}
	if random.IntN(5) == 0 {
		args, more = args+" flaky", append(more, Retries)
	}
	if random.IntN(4) == 0 {
		more = append(more, Blocks)
	}
	return Exec(args, more...)
}
