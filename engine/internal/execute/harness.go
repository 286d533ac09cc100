package execute

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"akm/lowering"
)

// runHarness does not mind a stdout that stays open: an agent may start a server
// on purpose, and its own output says whether it finished.
func (a *attempt) runHarness(ctx context.Context, p *lowering.Process, bound variables) (lowering.Capture, error) {
	a.hasPrivate = true
	if err := os.MkdirAll(a.private, 0o700); err != nil {
		return lowering.Capture{}, fmt.Errorf("creating a scratch directory: %w", err)
	}
	// The answer is in the last events, so those are kept.
	events := &tail{limit: maxEvents}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := a.watchHarness(ctx, stop)
	// The worker bounds the log, and keeps its end.
	r, err := a.runProcess(ctx, p, a.environment(bound, p.Env), events, math.MaxInt, w)
	if err != nil {
		return lowering.Capture{}, err
	}
	capture := lowering.Capture{Stdout: events.data, Stderr: r.stderr, ExitCode: r.Code, Files: map[string][]byte{}}
	for _, name := range p.Collect {
		data, err := os.ReadFile(filepath.Join(a.private, name))
		if err == nil {
			capture.Files[name] = data
		} else if !errors.Is(err, os.ErrNotExist) {
			return capture, fmt.Errorf("reading what %s wrote: %w", p.Argv[0], err)
		}
	}
	if a.eventsCut = events.cut; events.cut {
		a.warn("output-partly-read", "the harness wrote more than %d MiB and only the end was read", 2*maxEvents>>20)
	}
	if w != nil {
		a.streamed = w.progress.Usage
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, errStartedAfresh) {
		return capture, cause
	} else if !r.Stopped {
		return capture, nil
	}
	_, timedOut := errors.AsType[timeout](cause)
	if !errors.Is(cause, errLingering) && (!timedOut || w == nil || !w.answered) {
		return capture, cause
	}
	// The work is done, and only the exit is missing.
	capture.ExitCode = 0
	a.warn("stopped-after-result", "the harness gave its result and did not exit, so it was stopped, with any process that it had started")
	return capture, nil
}
