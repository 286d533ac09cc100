package chaos_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"akm/chaos/internal/rig"
)

// Each step prints what it has from those before it, which must be as in an undisturbed run.
const jobsWithAMatrix = `
  plan:
    runs-on: self-hosted
    outputs: {legs: "${{ steps.list.outputs.legs }}"}
    steps: [{id: list, run: 'echo "legs=[1,2,3]" >> "$GITHUB_OUTPUT"; exec step 10'}]
  test:
    needs: plan
    runs-on: self-hosted
    strategy: {max-parallel: 2, matrix: {n: "${{ fromJSON(needs.plan.outputs.legs) }}"}}
    outputs: {last: "${{ steps.make.outputs.made }}"}
    steps:
      - {id: make, run: 'echo "made=app${{ matrix.n }}" | tee -a "$GITHUB_OUTPUT" >> "$GITHUB_ENV"; exec step 10'}
      - {id: use, run: 'echo "$made ${{ steps.make.outputs.made }}"; exec step 10 child'}
      - {id: tidy, if: always(), run: exec step 10 same}
  report: {needs: test, runs-on: self-hosted, steps: [run: 'echo ${{ needs.test.outputs.last }}; exec step 10']}`

func TestJobsKilledAtRandomEndWithTheSameOutputs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.Evidence())
		}
	})
	// The other faults take seconds to wait out.
	faults := slices.DeleteFunc(rig.Faults(), func(f rig.Fault) bool { return !strings.HasPrefix(f.Name, "kill") && f.Name != "cancel" })
	r.RoundOf(func(_ *rand.Rand, name string) rig.Flow { return rig.Flow{Name: name, Jobs: jobsWithAMatrix} }, 1, *firstSeed, 2**items, faults)
	wantNone(t, r.Check())
	t.Log(r.Tally())
}
