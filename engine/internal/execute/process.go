package execute

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"akm/engine/internal/proctree"
	"akm/ir"
	"akm/lowering"
)

// ran is how a process ended, with the scrubbed end of its stderr.
type ran struct {
	proctree.Exit
	stderr []byte
}

// runProcess runs p to its end. It writes the output, not scrubbed, to stdout, and
// logs logLimit bytes of each stream. A watch, if there is one, sees both first.
func (a *attempt) runProcess(ctx context.Context, p *lowering.Process, env variables, stdout io.Writer, logLimit int, w *watch) (*ran, error) {
	for name, text := range p.Files {
		if _, err := a.writePrivate(name, []byte(text)); err != nil {
			return nil, err
		}
	}
	a.identify(env)
	r, logs := &ran{}, a.openLogs(logLimit)
	var log io.Writer = logs.stdout
	events := a.secrets.Events(logs.stdout)
	if a.Request.Exec == nil {
		log = events
	}
	var out, errOut io.Writer = io.MultiWriter(stdout, log), logs.stderr
	if w != nil {
		out, errOut = w.filter(out, false), w.filter(errOut, true)
	}
	var err error
	r.Exit, err = a.tree.Run(ctx, proctree.Command{
		Argv: p.Argv, Env: env.entries(a.dir), Dir: a.dir, Stdin: p.Stdin,
		Stdout: out, Stderr: errOut,
	})
	if w != nil {
		w.close()
	}
	if errors.Is(err, syscall.E2BIG) {
		return nil, fail(ir.ReasonContextTooLarge, "the arguments and environment of %s are more than the system allows: put long text in a file", p.Argv[0])
	}
	a.started = a.started || a.tree.Started()
	if err != nil {
		return nil, err
	}
	events.Flush()
	logs.flush()
	r.stderr, a.result.Stderr = logs.lastErrors.data, logs.lastErrors.text()
	if !r.Stopped {
		a.result.ExitCode = new(r.Code)
	}
	return r, nil
}

func (a *attempt) runExec(ctx context.Context, p *lowering.Process, bound variables) error {
	env := a.environment(bound, p.Env)
	if err := a.addContext(env); err != nil {
		return err
	}
	if json.Unmarshal(a.Artifact, &p.Stdin) != nil {
		p.Stdin = string(a.Artifact)
	}
	a.fallBack(p, env)
	stdout := &head{limit: maxOutput}
	r, err := a.runProcess(ctx, p, env, stdout, maxOutput, nil)
	if err != nil {
		return err
	}
	a.setStdout(stdout)
	switch {
	case r.Stopped:
		return context.Cause(ctx)
	case r.Code != 0:
		return fail(ir.ReasonNonZeroExit, "%s", a.describeExit(p.Argv[0], r.Exit))
	case r.StdoutHeld:
		return fail(ir.ReasonCaptureIncomplete, "%s exited, but a process that it started still had its stdout open: wait for that process, or redirect its output", p.Argv[0])
	case a.Request.OutputSchema == nil:
		return nil
	case stdout.cut():
		return fail(ir.ReasonOutputLimit, "stdout is %d bytes, and output with a schema is limited to %d MiB", stdout.total, maxOutput>>20)
	}
	value, err := ir.Canonicalize(bytes.TrimPrefix(stdout.data, []byte("\ufeff")))
	if err != nil {
		return a.mismatch(ir.ReasonParseError, "stdout must be exactly one JSON value, but it is %v", err)
	}
	return a.accept(value)
}

// setStdout makes what a program wrote its result.
func (a *attempt) setStdout(stdout *head) {
	if !stdout.cut() {
		a.setText(strings.TrimRight(string(stdout.data), "\r\n"))
		return
	}
	kept := a.secrets.Certain().TrimCut(stdout.data)
	// The limit may fall inside a character.
	for range utf8.UTFMax - 1 {
		if r, size := utf8.DecodeLastRune(kept); r == utf8.RuneError && size == 1 {
			kept = kept[:len(kept)-1]
		}
	}
	a.setText(fmt.Sprintf("%s\n\n[__akm_exec_output_truncated__]\nThe command wrote %d bytes to stdout. Only the first %d MiB are above.",
		kept, stdout.total, maxOutput>>20))
	a.result.Altered = slices.Insert(a.result.Altered, 0, cutAt(maxOutput))
}

func (a *attempt) describeExit(program string, exit proctree.Exit) string {
	detail := fmt.Sprintf("%s exited with status %d", program, exit.Code)
	if exit.Signal != 0 {
		detail = fmt.Sprintf("%s was killed by %s (status %d)", program, unix.SignalName(exit.Signal), exit.Code)
	}
	if a.result.Stderr != "" {
		detail += ": " + a.result.Stderr
	}
	return detail
}
