package chaos_test

import (
	"slices"
	"testing"

	"akm/chaos/internal/rig"
	"akm/internal/crashpoint"
	"akm/test/e2e"
)

var threeSteps = rig.Flow{Name: "three", Steps: []string{"a, " + rig.Exec("0"), "b, " + rig.Exec("0 child"), "c, " + rig.Exec("0")}}

// holdB starts a flow, and returns once its b is in mid-step.
func holdB(r *rig.Rig, flow rig.Flow) *rig.Run {
	r.Hold("b")
	run := r.Start(flow)
	r.WaitFor("step b", func() bool { return r.Starts("b") == 1 })
	return run
}

// Each scenario needs one guard. It must pass with that guard, and fail without it.
func TestTheCheckerFailsWithoutEachGuard(t *testing.T) {
	for guard, c := range map[crashpoint.Guard]struct {
		scenario func(*rig.Rig, rig.Flow) *rig.Run
		broken   rig.Invariant
	}{
		crashpoint.Fence:        {appendAfterATakeover, rig.Replays},
		crashpoint.Inbox:        {finishWithNoDriver, rig.NoRepeat},
		crashpoint.LeftoverKill: {loseTheWorker, rig.NoOverlap},
	} {
		t.Run(string(guard)+" on", func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			c.scenario(r, threeSteps)
			wantNone(t, r.Check())
		})
		t.Run(string(guard)+" off", func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, crashpoint.OffVariable+"="+string(guard))
			r.Damaged = c.broken == rig.Replays
			c.scenario(r, threeSteps)
			violations := r.Check()
			if !slices.ContainsFunc(violations, func(v rig.Violation) bool { return v.Invariant == c.broken }) {
				t.Errorf("the checker must find that %q is broken", c.broken)
			}
			t.Log(violations)
		})
	}
}

// appendAfterATakeover holds a driver just before it journals a claim, while
// another completes the run.
func appendAfterATakeover(r *rig.Rig, flow rig.Flow) *rig.Run {
	started := make(chan *rig.Run, 1)
	r.Trap("driver.appending", 2, func(rig.Hit) { (<-started).Rival("resume", "--force") })
	run := r.Start(flow)
	started <- run
	return run
}

// finishWithNoDriver lets a step end between one driver and the next.
func finishWithNoDriver(r *rig.Rig, flow rig.Flow) *rig.Run {
	run := holdB(r, flow)
	run.Away(func() {
		r.Crash(run.Commands()[0].Pid)
		r.Release("b")
		r.WaitFor("the worker to exit", func() bool { return len(r.Daemons(e2e.Worker)) == 0 })
	})
	return run
}

func loseTheWorker(r *rig.Rig, flow rig.Flow) *rig.Run {
	run := holdB(r, flow)
	r.Crash(r.Daemons(e2e.Worker)...)
	r.WaitFor("step b again", func() bool { return r.Starts("b") == 2 })
	r.Release("b")
	return run
}

func wantNone(t *testing.T, violations []rig.Violation) {
	t.Helper()
	for _, v := range violations {
		t.Error(v)
	}
}
