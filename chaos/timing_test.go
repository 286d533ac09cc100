package chaos_test

import (
	"syscall"
	"testing"

	"akm/chaos/internal/rig"
	"akm/test/e2e"
)

// pause holds whoever makes the nth hit of a point, until the test ends or calls goOn.
func pause(t *testing.T, r *rig.Rig, point string, n int) (await func() rig.Hit, goOn func()) {
	hits, released := make(chan rig.Hit, 1), make(chan struct{})
	r.Trap(point, n, func(hit rig.Hit) {
		hits <- hit
		select {
		case <-released:
		case <-t.Context().Done():
		}
	})
	return func() rig.Hit {
		r.WaitFor(point, func() bool { return len(hits) > 0 })
		return <-hits
	}, func() { close(released) }
}

func TestAClaimThatNeverBeganDoesNotBlockTheRun(t *testing.T) {
	t.Parallel()
	flow := rig.Flow{Name: "careful", Steps: []string{"a, " + rig.Exec("0", rig.Blocks), "b, " + rig.Exec("0", rig.Blocks)}}
	for name, c := range map[string]struct {
		// The driver dies at this hit of point.
		point string
		hit   int
		// late has the worker get its reply only then.
		late bool
	}{
		"granted":     {"driver.appended", 2, false},
		"handed over": {"driver.appended", 3, false},
		"denied":      {"driver.inbox-writing", 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			awaitDriver, _ := pause(t, r, c.point, c.hit)
			goOn := func() {}
			if c.late {
				_, goOn = pause(t, r, "worker.claimed", 1)
			}
			run := r.Start(flow)
			run.Away(func() {
				r.Crash(awaitDriver().PID)
				goOn()
				r.WaitFor("the worker to exit", func() bool { return len(r.Daemons(e2e.Worker)) == 0 })
			})
			wantNone(t, r.Check())
			if n := r.Tally()["attempts that blocked their run"]; n > 0 {
				t.Errorf("%d attempts blocked the run", n)
			}
		})
	}
}

func TestAHostTerminatedAsItStartsIsReplaced(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Trap("host.listening", 1, func(hit rig.Hit) {
		if err := syscall.Kill(hit.PID, syscall.SIGTERM); err != nil {
			t.Error(err)
		}
	})
	r.Start(threeSteps)
	wantNone(t, r.Check())
}

func TestAKillInOneRoundOfOneItemRepeatsOnlyThatAttempt(t *testing.T) {
	t.Parallel()
	const held = "each[7]/fix#3/test"
	rounds := "fix, loop: {max: 5, until: loop.round == 4, " + rig.List("edit, "+rig.Exec("0"), "test, "+rig.Exec("0")) + "}"
	r := rig.New(t)
	r.Hold(held)
	run := r.Start(rig.Flow{Name: "nested", Steps: []string{
		`each, map: {over: "fromJSON('[0,1,2,3,4,5,6,7,8]')", concurrency: 1, ` + rig.List(rounds) + "}",
	}})
	r.WaitFor(held, func() bool { return r.Starts(held) == 1 })
	r.KillAll(true)
	r.WaitFor(held+" again", func() bool { return r.Starts(held) == 2 })
	r.Release(held)
	run.Wait()
	wantNone(t, r.Check())
	if got, want := r.Tally()["attempts"], 9*4*2+1; got != want {
		t.Errorf("the run has %d attempts, want %d", got, want)
	}
}
