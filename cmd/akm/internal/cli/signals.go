package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"akm/engine"
)

// caughtSignal is the cause of a context that a signal ended.
type caughtSignal syscall.Signal

func (s caughtSignal) Error() string { return syscall.Signal(s).String() }

// interruptible calls drive with a context that SIGINT and SIGTERM end, and
// returns the exit status that the signal asks for, or zero. A second signal
// ends the process, and the worker then finishes the stopping alone.
func interruptible[T any](ctx context.Context, drive func(context.Context) (T, error)) (T, int, error) {
	return abortable(ctx, func(ctx context.Context, _ engine.Aborting) (T, error) { return drive(ctx) })
}

// abortable is interruptible for a run that may have handlers. If it has, a second
// signal stops those, and only a third ends the process.
func abortable[T any](ctx context.Context, drive func(context.Context, engine.Aborting) (T, error)) (T, int, error) {
	signals, abort, over := make(chan os.Signal, 2), make(chan struct{}), make(chan struct{})
	var hasHandlers atomic.Bool
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(ctx)
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(caughtSignal(s.(syscall.Signal)))
		case <-ctx.Done():
			return
		}
		if hasHandlers.Load() {
			select {
			case <-signals:
				close(abort)
			case <-over:
			}
		}
	}()
	result, err := drive(ctx, engine.Aborting{Abort: abort, HasHandlers: func() { hasHandlers.Store(true) }})
	close(over)
	cancel(nil)
	<-listening
	s, caught := errors.AsType[caughtSignal](context.Cause(ctx))
	if !caught {
		return result, 0, err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, s) {
		err = exitStatus(128 + s)
	}
	return result, 128 + int(s), err
}
