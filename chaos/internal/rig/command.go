package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"akm/internal/diag"
	"akm/test/e2e"
)

// outcome is how a command ended.
type outcome struct {
	args           []string
	exit           int
	stdout, stderr bytes.Buffer
	// signalled means that it did not end by itself.
	signalled bool
	code      diag.Code
	result    struct {
		Done, Detached bool
		Run            listed
		Runs           []listed
	}
}

type listed struct {
	ID, WorkflowRef, Status, StoppedBy string
	Next                               []struct{ Commands []string }
}

// waits reports whether the command left its run waiting for its user.
func (o *outcome) waits() bool {
	return o.result.Run.StoppedBy == "approval" || o.result.Run.StoppedBy == "signal"
}

func (o *outcome) String() string {
	return fmt.Sprintf("akm %s: exit %d\nstdout: %.600s\nstderr: %.30000s", strings.Join(o.args, " "), o.exit, &o.stdout, &o.stderr)
}

// fine reports whether the command succeeded, was ended by a signal, left its
// run stopped, or failed with one of the codes.
func (o *outcome) fine(codes ...diag.Code) bool {
	return o.exit == 0 || o.signalled || (o.exit == 1 && o.result.Run.ID != "") || (o.exit == 3 && (o.waits() || o.result.Run.StoppedBy == "wait")) || slices.Contains(codes, o.code)
}

// akm runs a command to its end. If watch is not nil, it is given the process.
func (r *Rig) akm(watch func(*os.Process), args ...string) *outcome {
	o := &outcome{args: args}
	cmd := r.Command(args...)
	cmd.Stdout, cmd.Stderr = &o.stdout, &o.stderr
	if err := cmd.Start(); err != nil {
		r.tb.Errorf("starting akm: %v", err)
		o.exit = -1
		return o
	}
	if watch != nil {
		watch(cmd.Process)
	}
	// SIGQUIT makes one that hangs print its goroutines.
	hung := time.AfterFunc(2*e2e.Patience, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) })
	_ = cmd.Wait() // The status is read below.
	hung.Stop()
	o.exit = cmd.ProcessState.ExitCode()
	o.signalled = o.exit < 0 || o.exit > 128

	// Whatever does not parse leaves the fields empty, which no caller takes for success.
	_ = json.Unmarshal(o.stdout.Bytes(), &o.result)
	var failure struct{ Code diag.Code }
	stderr := append([]byte("\n"), o.stderr.Bytes()...)
	_ = json.Unmarshal(stderr[max(0, bytes.LastIndex(stderr, []byte("\n{"))):], &failure)
	o.code = failure.Code
	return o
}

// query is akm for a command that is simply typed again if it is killed.
func (r *Rig) query(args ...string) *outcome {
	for {
		if o := r.akm(nil, args...); !o.signalled {
			return o
		}
	}
}
