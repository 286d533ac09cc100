package engine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"akm/engine/internal/pipe"
	"akm/engine/internal/wire"
	"akm/internal/diag"
	"akm/internal/self"
	"akm/journal"
)

// maxFailedStarts workers in a row that exit with an error make a drive give up.
const maxFailedStarts = 3

// ownWorker is the detached child that performs the attempts of an engine's
// runs, with the engine's environment. It outlives a driver that is killed.
type ownWorker struct {
	options journal.Options
	queue   string
	// listeners outlast any one child.
	listeners pipe.Listeners

	mu sync.Mutex
	// conn and exited are nil while there is no child.
	conn   *pipe.Conn
	exited chan struct{}
	// started means that the child has been told that it is needed.
	started  bool
	failures int
}

func newOwnWorker(options journal.Options) *ownWorker {
	return &ownWorker{options: options, queue: journal.NewID()}
}

func (w *ownWorker) Queue() string { return w.queue }

func (w *ownWorker) Offer(body []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn != nil {
		_ = w.conn.Send(wire.OfferAddress, body) // When the child exits, its offers are made again.
	}
}

func (w *ownWorker) Listen(address string, hear journal.Handler) (stop func()) {
	return w.listeners.Listen(address, hear)
}

func (w *ownWorker) Ensure() (<-chan struct{}, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn == nil {
		if w.failures >= maxFailedStarts {
			w.failures = 0
			return nil, diag.Errorf(diag.JournalFailed, "the worker process keeps failing").
				WithHint("See %s, then resume the run.", workerLogPath(w.options.Dir))
		}
		if err := w.spawn(); err != nil {
			return nil, fmt.Errorf("starting the worker: %w", err)
		}
	}
	if !w.started {
		w.started = true
		_ = w.conn.Send(wire.StartAddress, nil) // It fails only as the child exits.
	}
	return w.exited, nil
}

// prepare spares the first Ensure the wait for a program to start.
func (w *ownWorker) prepare() {
	_ = w.ready() // Ensure tries again, and reports a failure.
}

// ready starts a child, unless there is one.
func (w *ownWorker) ready() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn != nil {
		return nil
	}
	if err := w.spawn(); err != nil {
		return fmt.Errorf("starting the worker: %w", err)
	}
	return nil
}

// spawn starts a child, which does nothing until Ensure is called.
func (w *ownWorker) spawn() error {
	cmd, err := w.command()
	if err != nil {
		return err
	}
	l, far, err := pipe.New()
	if err != nil {
		return err
	}
	cmd.ExtraFiles = far
	err = cmd.Start()
	for _, f := range far {
		_ = f.Close()
	}
	if err != nil {
		l.Close()
		return err
	}
	exited := make(chan struct{})
	w.conn, w.exited, w.started = l, exited, false
	// The worker may outlive this process, so nothing waits for this goroutine.
	go func() {
		l.Serve(&w.listeners)
		_ = cmd.Wait()
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.failures++; cmd.ProcessState.ExitCode() <= 0 {
			w.failures = 0
		}
		w.conn, w.exited = nil, nil
		close(exited)
	}()
	return nil
}

func (w *ownWorker) command() (*exec.Cmd, error) {
	dir, err := filepath.Abs(w.options.Dir)
	if err != nil {
		return nil, err
	}
	cmd := self.Command(context.Background(), w.options.Executable, workerArg, dir, w.queue)
	// The address may hold a password, which arguments would show to everyone.
	cmd.Env = append(os.Environ(), w.options.Cluster.Environ()...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

func (w *ownWorker) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn != nil {
		w.conn.Close()
	}
}
