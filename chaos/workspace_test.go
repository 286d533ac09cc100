package chaos_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"akm/chaos/internal/rig"
)

var items = flag.Int("items", 4, "how many isolated items the workspace's map has, with four faults for each")

func TestAWorkspaceKilledAtRandomEndsWithTheSameTree(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.Evidence())
		}
	})
	// A pruned run has no tree to compare.
	faults := slices.DeleteFunc(rig.Faults(), func(f rig.Fault) bool { return f.Name == "prune" })
	r.RoundOf(func(_ *rand.Rand, name string) rig.Flow { return rig.EditingFlow(name, *items) }, 1, *firstSeed, 4**items, faults)
	wantNone(t, r.Check())
	t.Log(r.Tally())
}
