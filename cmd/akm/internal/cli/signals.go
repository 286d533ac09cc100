package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// caughtSignal is the cause of a context that a signal ended.
type caughtSignal syscall.Signal

func (s caughtSignal) Error() string { return syscall.Signal(s).String() }

// interruptible calls drive with a context that SIGINT and SIGTERM end, and
// returns the exit status that the signal asks for, or zero. A second signal
// ends the process, and the worker then finishes the stopping alone.
func interruptible[T any](ctx context.Context, drive func(context.Context) (T, error)) (T, int, error) {
	signals := make(chan os.Signal, 1)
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
		}
	}()
	result, err := drive(ctx)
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
