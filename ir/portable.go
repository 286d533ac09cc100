package ir

import (
	"slices"
	"strings"
)

// Portable encodes the plan's graph of steps with their normalized requests,
// and nothing of the file it was written in. Equivalent workflows give equal
// bytes whatever their format.
func (p *Plan) Portable() (JSON, error) {
	var steps []Step
	for _, job := range p.Jobs {
		steps = append(steps, portableSteps(job.Steps)...)
	}
	slices.SortFunc(steps, func(a, b Step) int { return strings.Compare(a.ID, b.ID) })
	return Canonical(struct {
		Version int    `json:"version"`
		Steps   []Step `json:"steps"`
	}{p.Version, steps})
}

func portableSteps(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i := range steps {
		// One format names a need where another only puts a step next.
		step := &steps[i]
		step.Title, step.SkipWith, step.Unit = "", nil, step.Unit.portable()
		if encoded, _ := Encode(step.InJob); !Template(encoded).Computed() && step.If == "" && !step.InJob.decides() {
			step.InJob = nil // The unit says all that the step does.
		}
		if step.Gate != nil {
			step.Gate = new(*step.Gate)
			step.Gate.Check, step.Gate.Judge = step.Gate.Check.portable(), step.Gate.Judge.portable()
		}
		if step.Block != nil {
			step.Block = new(*step.Block)
			step.Block.Steps = portableSteps(step.Block.Steps)
			if call := step.Block.Call; call != nil {
				step.Block.Call = &Call{Params: call.Params, With: call.With, Outputs: call.Outputs}
			}
		}
	}
	return steps
}

// decides reports whether the step begins a job whose settings bear on what runs.
func (s *JobStep) decides() bool {
	return s != nil && s.Job != nil && (s.Job.If != "" || s.Job.Strategy != nil || s.Job.TimeoutMinutes+s.Job.ContinueOnError != "")
}

func (u *Unit) portable() *Unit {
	if u == nil {
		return nil
	}
	c := *u
	c.Request, c.Provenance, c.Notices = u.Request.Normalized(), nil, nil
	return &c
}
