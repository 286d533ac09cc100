package rig

import (
	"os"
	"regexp"
	"time"

	"akm/internal/crashpoint"
	"akm/test/e2e"
)

var oneStep = Flow{Name: "tidy", Steps: []string{"a, " + Exec("0")}}

// checkLeftovers returns once the sandbox has no process.
func (r *Rig) checkLeftovers() {
	r.awaitIdle()
	if len(r.temporaryFiles()) > 0 && !r.violated() {
		// Those of the last host or worker to be killed are for the next to remove.
		r.Start(oneStep).Wait()
		r.awaitIdle()
		if files := r.temporaryFiles(); len(files) > 0 {
			r.Violate(NothingLeft, "TMPDIR has %v", files)
		}
	}
	if r.violated() {
		r.KillAll(true)
	}
}

// awaitIdle does not wait after a violation, when processes may never go.
func (r *Rig) awaitIdle() {
	for deadline := time.Now().Add(e2e.Patience); !r.violated() && len(r.Processes()) > 0; {
		if time.Sleep(50 * time.Millisecond); time.Now().After(deadline) {
			r.Violate(NothingLeft, "%v", r.Processes())
		}
	}
}

func (r *Rig) temporaryFiles() []os.DirEntry {
	files, err := os.ReadDir(r.Tmp)
	if err != nil {
		r.tb.Error(err)
	}
	return files
}

var lastWords = regexp.MustCompile(`(?ms)^(panic:|fatal error:|WARNING: DATA RACE).*`)

// checkDaemons looks for the crashes that a restart would otherwise hide.
func (r *Rig) checkDaemons() {
	if words := lastWords.FindString(r.Read("~/" + crashpoint.DaemonErrors)); words != "" {
		r.Violate(Progresses, "a host or worker said:\n%.8000s", words)
	}
}
