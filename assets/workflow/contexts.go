package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/ir/expr"
)

var (
	contextNames = []string{"params", "steps", "item", "loop", "run"}
	stepMembers  = []string{"output", "ok", "status", "error"}
	errorMembers = []string{"step", "reason", "message", "exit_code", "output"}
	stepStatuses = []string{"completed", "skipped", "failed", "blocked", "pending"}
)

// check reports what an expression reads that it cannot, and has its step wait for what it can.
func (r *reader) check(e expression) {
	for _, path := range e.Paths() {
		switch context := path[0].Key; context {
		case "params":
			r.checkParam(e, path)
		case "steps":
			if target := r.namedStep(e, path, 1); target != nil {
				r.read(e, target)
				r.checkStepMember(e, target, path, 2)
			}
		case "item":
			r.checkItem(e, path)
		case "loop":
			r.checkLoop(e, path)
		case "run":
			switch r.requiredMember(e, path, 1, "id", "error", "workspace") {
			case "id":
				r.member(e, path, 2)
			case "error":
				r.checkError(e, path, 2)
			case "workspace":
				if r.member(e, path, 2, "path", "branch") != "" {
					r.member(e, path, 3)
				}
			}
		default:
			r.fault(e.Position, "unknown-context", fmt.Sprintf("there is no context %.64q", context), r.insteadOfContext(context))
		}
	}
	// GitHub's words for a status would never match, and so would read as false.
	for path, text := range e.Comparisons() {
		at := map[string]int{"steps": 2, "loop": 3}[path[0].Key]
		if at > 0 && len(path) == at+1 && strings.EqualFold(path[at].Key, "status") && !slices.Contains(stepStatuses, strings.ToLower(text)) {
			r.fault(e.Position, "unknown-status", fmt.Sprintf("a step's status is never %.64q", text), yamldoc.Choices(text, stepStatuses))
		}
	}
}

func (r *reader) insteadOfContext(name string) string {
	if _, isStep := r.steps[name]; isStep {
		return fmt.Sprintf(`Did you mean "steps.%s.output"?`, name)
	}
	if _, isParam := r.w.Params[name]; isParam {
		return fmt.Sprintf(`Did you mean "params.%s"?`, name)
	}
	return yamldoc.Choices(name, contextNames) + " Text goes in single quotes."
}

func (r *reader) checkParam(e expression, path expr.Path) {
	if len(path) == 1 {
		return
	}
	name := word(path[1])
	if _, declared := r.w.Params[name]; !declared {
		r.unknown("param", Word{name, e.Position}, slices.Sorted(maps.Keys(r.w.Params)), `Declare it under "params".`)
	} else if len(path) > 2 {
		r.checkSelection(Selection{Position: e.Position, of: path[:2].String(), path: path[2:]}, r.w.Params[name])
	}
}

// namedStep returns the step whose id is at an index of path, or nil after a fault.
func (r *reader) namedStep(e expression, path expr.Path, at int) *Step {
	if len(path) == at {
		r.fault(e.Position, "invalid-expression", fmt.Sprintf("%s must be followed by a step's id, which cannot be computed", path),
			fmt.Sprintf("Write %s.<id>. To choose between steps, write %[1]s.a.output || %[1]s.b.output.", path))
		return nil
	}
	return r.find(Word{word(path[at]), e.Position})
}

// checkStepMember checks what follows a step's id, from an index of path.
func (r *reader) checkStepMember(e expression, target *Step, path expr.Path, at int) {
	switch r.member(e, path, at, stepMembers...) {
	case "output":
		r.selects(e, target, path[:at+1].String(), path[at+1:])
	case "error":
		r.checkError(e, path, at+1)
	case "ok", "status":
		r.member(e, path, at+1)
	}
}

func (r *reader) checkError(e expression, path expr.Path, at int) {
	if r.member(e, path, at, errorMembers...) != "" {
		r.member(e, path, at+1)
	}
}

func (r *reader) checkItem(e expression, path expr.Path) {
	owner := e.nearest(func(s *Step) bool { return s.Map != nil })
	if e.role == asBinding && e.step.Map != nil {
		owner = e.step
	}
	if owner == nil {
		r.fault(e.Position, "unknown-context", "there is no item outside a map",
			`Read it in a step under the map's "steps", or in the "with" of a workflow that the map calls. A mapped unit is given its item.`)
		return
	}
	// An item has the schema of its list's items.
	list, first := owner.over, []expr.Segment{{IsIndex: true}}
	switch {
	case len(path) == 1 || len(list) < 2:
	case list[0].Key == "params":
		r.checkSelection(Selection{Position: e.Position, of: list[:2].String(), path: slices.Concat(list[2:], first, path[1:])}, r.w.Params[list[1].Key])
	case list[0].Key == "steps" && len(list) > 2 && list[2].Key == "output":
		if i, known := r.steps[list[1].Key]; known {
			r.selects(e, r.listed[i], list[:3].String(), slices.Concat(list[3:], first, path[1:]))
		}
	}
}

func (r *reader) checkLoop(e expression, path expr.Path) {
	loop := e.nearest(func(s *Step) bool { return s.Loop != nil })
	if loop == nil {
		r.fault(e.Position, "unknown-context", "there is no loop around this expression", `Read "loop" in a loop's "steps", "until" or "result".`)
		return
	}
	switch r.requiredMember(e, path, 1, "round", "previous") {
	case "round":
		r.member(e, path, 2)
	case "previous":
		switch target := r.namedStep(e, path, 2); {
		case target == nil:
		case target == loop || !loop.holds(target):
			r.fault(e.Position, "hidden-step", fmt.Sprintf("step %q is not inside the loop %q", target.ID, loop.ID),
				"After loop.previous, name a step of the innermost loop.")
		case r.visible(e.Position, target, loop):
			r.checkStepMember(e, target, path, 3)
		}
	}
}

// member returns the one of names that is at an index of path. It is empty if
// the path has ended, and after a fault.
func (r *reader) member(e expression, path expr.Path, at int, names ...string) string {
	if at >= len(path) {
		return ""
	}
	name := strings.ToLower(word(path[at]))
	if slices.Contains(names, name) {
		return name
	}
	r.fault(e.Position, "unknown-member", fmt.Sprintf("%.200s has no member %.64q", path[:at], word(path[at])), yamldoc.Choices(name, names))
	return ""
}

// requiredMember is member, for a context that cannot be read whole.
func (r *reader) requiredMember(e expression, path expr.Path, at int, names ...string) string {
	if at >= len(path) {
		r.fault(e.Position, "unknown-member", fmt.Sprintf("%s must be followed by the name of a member", path), yamldoc.Choices("", names))
	}
	return r.member(e, path, at, names...)
}

func word(s expr.Segment) string {
	if s.IsIndex {
		return fmt.Sprint(s.Index)
	}
	return s.Key
}
