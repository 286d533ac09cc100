package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
	"akm/internal/self"
)

// BackgroundArg goes before a command that drives a run. The command then prints an
// Announcement or an app.Failure, closes its stdout and goes on.
const BackgroundArg = "__background"

// Announcement names the run that a detached driver has taken.
type Announcement struct {
	Run struct {
		ID string `json:"id"`
	} `json:"run"`
	Warnings []string `json:"warnings,omitempty"`
}

type started struct {
	RunID    string   `json:"runId"`
	Warnings []string `json:"warnings,omitempty"`
}

// detach starts `akm <kind> <verb>` in a session of its own, and returns once that drives
// the run or has found nothing to drive. Each flag is name=value, and is left out if it
// has no value. No value can be taken for another flag.
func detach(ctx context.Context, kind, verb, target string, flags ...string) (none started, _ error) {
	args := []string{BackgroundArg, kind, verb, "--format=json"}
	for _, flag := range flags {
		if _, value, _ := strings.Cut(flag, "="); value != "" {
			args = append(args, "--"+flag)
		}
	}
	cmd := self.Command(context.WithoutCancel(ctx), "", append(args, "--", target)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, syscall.E2BIG) {
		return none, errors.New("the params are too large for a command line; put the text in a file, and pass its path")
	} else if err != nil {
		return none, fmt.Errorf("running akm: %w", err)
	}
	var printed struct {
		Announcement
		app.Failure
	}
	if err = json.NewDecoder(stdout).Decode(&printed); printed.Run.ID != "" {
		// The driver may outlive this process, so nothing waits for this goroutine.
		go func() { _, _ = io.Copy(io.Discard, stdout); _ = cmd.Wait() }()
		return started{printed.Run.ID, printed.Warnings}, nil
	}
	if err = errors.Join(err, cmd.Wait()); printed.Error == "" {
		return none, fmt.Errorf("running akm: %w", err)
	}
	failure := diag.Errorf(printed.Code, "%s", printed.Error)
	failure.Hint, failure.Diagnostics = printed.Hint, printed.Diagnostics
	return none, failure
}
