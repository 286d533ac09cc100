package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"akm/engine"
	"akm/journal"
)

func (a *app) journalOptions() (journal.Options, error) {
	dirs, err := a.dirs()
	if err != nil {
		return journal.Options{}, err
	}
	cluster, err := journal.ClusterFromEnv()
	return journal.Options{Dir: dirs.Journal(), Cluster: cluster}, err
}

// withEngine calls use with an engine, creating the store if there is none.
func (a *app) withEngine(ctx context.Context, use func(*engine.Engine) error) error {
	options, err := a.journalOptions()
	if err != nil {
		return err
	}
	open := engine.Open
	if a.driving {
		open = engine.OpenToDrive
	}
	e, err := open(ctx, options)
	if err != nil {
		return err
	}
	// Whatever use stored has been acknowledged, so closing can lose nothing.
	defer func() { _ = e.Close() }()
	return a.reportRepairs(options, use(e))
}

// withStore is withEngine for a command that only looks. If there is no store,
// it creates none and returns otherwise.
func (a *app) withStore(ctx context.Context, otherwise error, use func(*engine.Engine) error) error {
	options, err := a.journalOptions()
	if err != nil {
		return err
	}
	if !journal.Exists(options) {
		return otherwise
	}
	return a.withEngine(ctx, use)
}

// caughtSignal is the cause of a context that a signal ended.
type caughtSignal syscall.Signal

func (s caughtSignal) Error() string { return syscall.Signal(s).String() }

// interruptible calls drive with a context that SIGINT and SIGTERM end, and
// returns the exit status that the signal asks for, or zero. A second signal
// ends the process, and the worker then finishes the stopping alone.
func interruptible(ctx context.Context, drive func(context.Context) (*engine.Report, error)) (*engine.Report, int, error) {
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
	report, err := drive(ctx)
	cancel(nil)
	<-listening
	s, caught := errors.AsType[caughtSignal](context.Cause(ctx))
	if !caught {
		return report, 0, err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, s) {
		err = exitStatus(128 + s)
	}
	return report, 128 + int(s), err
}
