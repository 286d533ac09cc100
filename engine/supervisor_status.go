package engine

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"akm/internal/self"
	"akm/journal"
)

// statusAddress is answered with a Supervisor.
const statusAddress = "supervisor-status"

// Supervisor is how a process in Supervise stands.
type Supervisor struct {
	Machine string `json:"machine"`
	// PID is zero if the process did not answer.
	PID int `json:"pid"`
	// Replaced says that its program's file has been deleted or replaced since it started.
	Replaced bool `json:"replaced,omitempty"`
	// Problem is why it cannot start steps.
	Problem string `json:"problem,omitempty"`
}

// Ready returns an error if the engine cannot start its own worker. It finds that
// out by starting one, if there is none.
func (e *Engine) Ready() error { return e.worker.ready() }

// Supervisor asks how a supervising process stands. It returns nil if there is
// none. Of several, the first to answer counts.
func (e *Engine) Supervisor(ctx context.Context) *Supervisor {
	asking, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	answer, err := e.journal.Call(asking, statusAddress, nil)
	if errors.Is(err, journal.ErrNoListener) && !e.Supervised(ctx) {
		return nil
	}
	var s Supervisor
	_ = json.Unmarshal(answer, &s) // No answer leaves the PID zero.
	return &s
}

func (e *Engine) tellStatus(_ []byte, reply func([]byte)) {
	s := Supervisor{PID: os.Getpid(), Replaced: self.Replaced()}
	s.Machine, _ = os.Hostname() // The name is only shown.
	if err := e.Ready(); err != nil {
		s.Problem = err.Error()
	}
	answer, _ := json.Marshal(s) // Its fields always encode.
	reply(answer)
}
