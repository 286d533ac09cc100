// Package rig runs workflows whose steps keep a ledger of what really ran,
// injects faults, and checks the journal against that ledger. It knows akm only
// through its command line and its crash points, so any journal will do.
//
// Start a Run of a Flow, disturb it, Wait for it, and call Check.
package rig

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"akm/test/e2e"
)

//go:embed step.pl
var stepProgram string

// Rig is a sandbox under observation. Its methods are safe for concurrent use.
type Rig struct {
	*e2e.Sandbox
	tb     testing.TB
	points points
	model  model
	// background has what faults leave going on, such as a rival's command.
	background sync.WaitGroup

	repository sync.Once

	mu         sync.Mutex
	runs       []*Run
	violations []Violation
}

// New returns a rig whose commands also have the variables in env, each
// NAME=value. AKM_JOURNAL_URL there puts its runs on a cluster.
func New(tb testing.TB, env ...string) *Rig {
	tb.Helper()
	r := &Rig{Sandbox: e2e.NewWith(tb, e2e.ChaosBinary(tb)), tb: tb}
	// A program built with -race otherwise takes a second to exit.
	r.Setenv("GORACE", "atexit_sleep_ms=0")
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		r.Setenv(name, value)
	}
	r.Program("step", strings.ReplaceAll(stepProgram, "RIG_DIR", r.Dir))
	r.Write("locks/.keep", "")
	r.Write(ledgerFile, "")
	r.listen()
	r.serveModel()
	return r
}

// Invariant names something that must hold whatever the faults.
type Invariant string

// The invariants. docs/guarantees.md says what each compares.
const (
	NothingLost Invariant = "nothing acknowledged is lost"
	NoRepeat    Invariant = "no finished unit runs again"
	OneTurn     Invariant = "an agent repeats at most one turn"
	NoOverlap   Invariant = "no two attempts of a unit overlap"
	BlockHolds  Invariant = "on_interrupt: block never repeats"
	SameOutputs Invariant = "the outputs are those of an undisturbed run"
	NothingLeft Invariant = "no process or scratch file is left"
	Replays     Invariant = "replay agrees"
	Progresses  Invariant = "every command ends as documented"
)

// Violation is one breach of an invariant.
type Violation struct {
	Invariant Invariant
	Evidence  string
}

func (v Violation) String() string { return fmt.Sprintf("violated: %s: %s", v.Invariant, v.Evidence) }

// Violate adds to what Check returns.
func (r *Rig) Violate(invariant Invariant, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.violations = append(r.violations, Violation{invariant, fmt.Sprintf(format, args...)})
}

func (r *Rig) allRuns() []*Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.runs)
}

// Evidence copies the flows, the ledger and the store to a directory that
// outlasts the test, and says where that is.
func (r *Rig) Evidence() string {
	dir, err := os.MkdirTemp("", "akm-chaos-")
	if err == nil {
		err = errors.Join(os.CopyFS(dir, os.DirFS(r.Dir)), os.CopyFS(dir, os.DirFS(r.Path(e2e.DataDir))))
	}
	if err != nil {
		return fmt.Sprintf("The evidence could not be kept: %v", err)
	}
	return "The flows, the ledger and the store are in " + dir
}
