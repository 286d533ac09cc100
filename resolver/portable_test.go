package resolver_test

import (
	"slices"
	"strings"
	"testing"

	"akm/ir"
)

// portablePlan encodes the plan's graph of steps with their normalized requests,
// and nothing of the file it was written in. Equivalent workflows give equal
// bytes whatever their format.
func portablePlan(p *ir.Plan) (ir.JSON, error) {
	var steps []ir.Step
	for _, job := range p.Jobs {
		steps = append(steps, portableSteps(job.Steps)...)
	}
	slices.SortFunc(steps, func(a, b ir.Step) int { return strings.Compare(a.ID, b.ID) })
	return ir.Canonical(struct {
		Version int       `json:"version"`
		Steps   []ir.Step `json:"steps"`
	}{p.Version, steps})
}

func portableSteps(steps []ir.Step) []ir.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		// One format names a need where another only puts a step next.
		step := &steps[i]
		step.Title, step.SkipWith, step.Unit = "", nil, portableUnit(step.Unit)
		if encoded, _ := ir.Encode(step.InJob); !ir.Template(encoded).Computed() && step.If == "" && !decides(step.InJob) {
			step.InJob = nil // The unit says all that the step does.
		}
		if step.Gate != nil {
			step.Gate = new(*step.Gate)
			step.Gate.Check, step.Gate.Judge = portableUnit(step.Gate.Check), portableUnit(step.Gate.Judge)
		}
		if step.Block != nil {
			step.Block = new(*step.Block)
			step.Block.Steps = portableSteps(step.Block.Steps)
			if call := step.Block.Call; call != nil {
				step.Block.Call = &ir.Call{Params: call.Params, With: call.With, Outputs: call.Outputs}
			}
		}
	}
	return steps
}

// decides reports whether the step begins a job whose settings bear on what runs.
func decides(s *ir.JobStep) bool {
	return s != nil && s.Job != nil && (s.Job.If != "" || s.Job.Strategy != nil || s.Job.TimeoutMinutes+s.Job.ContinueOnError != "")
}

func portableUnit(u *ir.Unit) *ir.Unit {
	if u == nil {
		return nil
	}
	c := *u
	c.Request, c.Provenance, c.Notices = u.Request.Normalized(), nil, nil
	return &c
}

func TestPortableIRIgnoresTheFileButNotTheWork(t *testing.T) {
	encode := func(job, dir, program string) (portable, hash string) {
		unit := &ir.Unit{Request: ir.Request{Exec: &ir.Exec{Argv: []string{program}}, Context: ir.Context{Dir: dir}}}
		plan := ir.Plan{Jobs: []ir.Job{{ID: job, Steps: []ir.Step{{ID: "a", Title: job, Unit: unit}}}}}
		data, err := portablePlan(&plan)
		if err != nil {
			t.Fatal(err)
		}
		if hash, err = plan.Hash(); err != nil {
			t.Fatal(err)
		}
		return string(data), hash
	}
	first, firstHash := encode("main", "/a", "true")
	moved, movedHash := encode("build", "/b", "true")
	changed, _ := encode("main", "/a", "false")
	if first != moved || first == changed || firstHash == movedHash {
		t.Errorf("first %s\nmoved %s\nchanged %s", first, moved, changed)
	}
}
