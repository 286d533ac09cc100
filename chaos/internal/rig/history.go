package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
)

// history is what the journal says of a run. It is read from an export with
// none of the engine's code, so that a fault there cannot hide itself.
type history struct {
	// claimant is the worker of the latest claim, which the next need not name again.
	claimant int
	// hashes has each record's, in order.
	hashes   []string
	attempts map[int]*attempt
	// units has each unit's attempts, in order.
	units map[string][]*attempt
	// outputs has each step's last status and output.
	outputs map[string]string
	status  string
	// commit is that of a workspace, at the end.
	commit string
	// events counts them by name.
	events map[string]int
}

type attempt struct {
	n          int
	step, unit string
	// worker is the claimant's process id, or zero.
	worker int
	// One of ended, lost and unstarted is set once a claimed attempt has closed.
	ended, lost, unstarted bool
	failure                string
	// conversed means that the journal has its conversation.
	conversed bool
	// stopped means that the run was asked to stop while it was in flight.
	stopped bool
	// reopenings is how often the run had been reopened when it was scheduled.
	reopenings int
}

func (a *attempt) succeeded() bool { return a.ended && a.failure == "" }

// interrupted reports whether nobody knows, or asked for, what became of it.
func (a *attempt) interrupted() bool { return a.lost || (a.failure == "aborted" && !a.stopped) }

// event has the fields that the checker reads, of any event.
type event struct {
	Attempt                     int
	Step, Unit, Failure, Status string
	Commit                      string
	Unstarted                   bool
	Worker                      struct{ PID int }
	Output                      json.RawMessage
}

func readHistory(export io.Reader) (*history, error) {
	h := &history{attempts: map[int]*attempt{}, units: map[string][]*attempt{}, outputs: map[string]string{}, events: map[string]int{}}
	reopenings := 0
	for lines := json.NewDecoder(export); lines.More(); {
		var line struct {
			Hash   string
			Record *struct{ Events []map[string]event }
		}
		if err := lines.Decode(&line); err != nil {
			return nil, err
		}
		if line.Record == nil {
			continue
		}
		h.hashes = append(h.hashes, line.Hash)
		for _, named := range line.Record.Events {
			for name, e := range named {
				if h.events[name]++; name == "runReopened" {
					reopenings++
				} else if err := h.fold(name, e, reopenings); err != nil {
					return nil, err
				}
			}
		}
	}
	return h, nil
}

func (h *history) fold(name string, e event, reopenings int) error {
	a := h.attempts[e.Attempt]
	if e.Attempt != 0 && (a == nil) != (name == "unitScheduled") {
		return fmt.Errorf("%s does not fit attempt %d", name, e.Attempt)
	}
	switch name {
	case "unitScheduled":
		a = &attempt{n: e.Attempt, step: e.Step, unit: e.Unit, reopenings: reopenings}
		h.attempts[a.n], h.units[a.unit] = a, append(h.units[a.unit], a)
	case "attemptClaimed":
		h.claimant = cmp.Or(e.Worker.PID, h.claimant)
		a.worker = h.claimant
	case "conversationSaved":
		a.conversed = true
	case "attemptEnded":
		a.ended, a.failure = true, e.Failure
	case "attemptLost":
		a.lost, a.unstarted = !e.Unstarted, e.Unstarted
	case "stopRequested":
		for _, a := range h.attempts {
			a.stopped = a.stopped || !a.ended
		}
	case "stepFinished":
		h.outputs[e.Step] = e.Status + " " + string(e.Output)
	case "filesSettled":
		h.commit = e.Commit
	case "runStopped":
		h.status = e.Status
	}
	return nil
}
