package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"akm/internal/self"
)

// BackgroundArg goes before a command that drives a run. It has it print the run's
// id once it drives it, and then close its stdout and stderr and go on.
const BackgroundArg = "__background"

// command is a command line in which no value can pass for a flag.
type command struct {
	words  []string
	target []string
}

// akm begins a command, such as "workflow status". It prints JSON unless given another format.
func akm(name string, target ...string) command {
	return command{words: append(strings.Fields(name), "--format=json"), target: target}
}

// with adds a flag, unless its value is the zero one.
func with[T comparable](c command, name string, value T) command {
	if value != *new(T) {
		c.words = append(slices.Clip(c.words), fmt.Sprintf("--%s=%v", name, value))
	}
	return c
}

func (s *server) process(ctx context.Context, c command) *exec.Cmd {
	return self.Command(ctx, "", slices.Concat(c.words, []string{"--"}, c.target)...)
}

// run returns what a command prints.
func (s *server) run(ctx context.Context, c command) ([]byte, error) {
	var stdout bytes.Buffer
	err := s.runTo(ctx, &stdout, c)
	return stdout.Bytes(), err
}

func (s *server) runTo(ctx context.Context, stdout io.Writer, c command) error {
	var stderr bytes.Buffer
	cmd := s.process(ctx, with(c, "quiet", true))
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Run(); err != nil {
		return failed(stderr.Bytes(), err)
	}
	return nil
}

// failed is the error of a command that printed stderr.
func failed(stderr []byte, cause error) error {
	// With AKM_VERBOSE, lines of text come first.
	if document := stderr[bytes.LastIndex(stderr, []byte("\n{"))+1:]; json.Valid(document) {
		return refusal(document)
	} else if stderr = bytes.TrimSpace(stderr); len(stderr) > 0 {
		return errors.New(string(stderr))
	}
	return fmt.Errorf("running akm: %w", cause)
}

// launched is what a command in the background has to say.
type launched struct {
	Run struct {
		ID string `json:"id"`
	} `json:"run"`
	Warnings []string `json:"warnings"`
}

// launch starts a command that drives a run, in a session of its own, and
// returns once it drives the run or has found that there is nothing to drive.
func (s *server) launch(ctx context.Context, c command) (result launched, err error) {
	c.words = slices.Concat([]string{BackgroundArg}, c.words)
	cmd := s.process(context.WithoutCancel(ctx), c)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return result, err
	}
	// It prints either a result or an error, so one pipe does for both.
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); errors.Is(err, syscall.E2BIG) {
		return result, errors.New("the params are too large for a command line; put the text in a file, and pass its path")
	} else if err != nil {
		return result, fmt.Errorf("running akm: %w", err)
	}
	printed, err := io.ReadAll(output)
	if json.Unmarshal(printed[bytes.LastIndex(printed, []byte("\n{"))+1:], &result) != nil || result.Run.ID == "" {
		return result, failed(printed, errors.Join(err, cmd.Wait()))
	}
	// The driver may outlive this process, so nothing waits for this goroutine.
	go func() { _ = cmd.Wait() }()
	return result, nil
}
