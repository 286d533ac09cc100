package workflow

import (
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
)

var (
	gateKeys  = yamldoc.Keys{Known: strings.Fields("max_loops check approval")}
	checkKeys = yamldoc.Keys{Known: slices.Concat(execKeys.Known, []string{"timeout"}), Refused: execKeys.Refused}
)

// gate reads a step's gate, short of its rubric. It returns nil if there is none.
func (r *reader) gate(n *yamldoc.Node) *Gate {
	if !n.Only(gateKeys) {
		return nil
	}
	gate := &Gate{MaxLoops: max(1, int(n.Get("max_loops").Int(1, 100))), Approval: n.Get("approval").Bool()}
	check := n.Get("check")
	if check == nil {
		return gate
	}
	gate.Check = &Check{Position: position(check), HasCwd: check.Get("cwd") != nil}
	if check.Is(yamldoc.Map) {
		gate.Check.Exec, gate.Check.TimeoutMs = *r.exec(check, checkKeys), r.timeout(check.Get("timeout"))
	} else {
		gate.Check.Exec.Argv = r.argv(check)
	}
	return gate
}
