package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/oklog/ulid/v2"

	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/sleep"
	"akm/journal/internal/lifelock"
)

const (
	defaultIdle = 10 * time.Second
	// firstClientWait keeps a short idle time from ending a host before its starter has joined.
	firstClientWait = 2 * time.Second
	// checkEvery is the period of the host's own checks, which are most of its cost when idle.
	checkEvery = 500 * time.Millisecond
)

type host struct {
	lock     *lock
	log      *logger
	listener net.Listener
	server   *server.Server
	greeting Greeting
	idle     time.Duration
	dir      string
	recheck  atomic.Bool
	streams  streams
	// stop ends the host in good order.
	stop func()
}

// Serve is the body of the host process, which must exit when it returns: only
// that frees its locks. It returns nil at once if dir has a host already.
func Serve(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	h := &host{dir: dir, streams: streamsIn(dir), stop: stop}
	defer runtime.KeepAlive(h)
	err := h.start(ctx)
	if h.listener != nil {
		defer os.RemoveAll(filepath.Dir(h.listener.Addr().String()))
	}
	// A start that a signal cut short is no fault of the store: clients start another host.
	if errors.Is(err, errTaken) || (err != nil && ctx.Err() != nil) {
		return nil
	}
	report(err)
	if err != nil {
		return err
	}
	return h.serve(ctx)
}

// report tells the client that started this process how the start went.
func report(err error) {
	if os.Getenv(reportVariable) == "" {
		return
	}
	pipe := os.NewFile(3, "report")
	defer pipe.Close()
	if err == nil {
		return
	}
	r := refusal{Message: err.Error()}
	if known, ok := errors.AsType[*diag.Error](err); ok {
		r.Code, r.Hint = known.Code, known.Hint
	}
	_ = json.NewEncoder(pipe).Encode(r) // The client may be gone.
}

func (h *host) start(ctx context.Context) (err error) {
	h.idle = defaultIdle
	if value := os.Getenv(idleVariable); value != "" {
		ms, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return diag.Errorf(diag.InvalidConfig, "%s is %q, which is not a number of milliseconds", idleVariable, value).
				WithHint("Set it to a whole number, or unset it.")
		}
		h.idle = time.Duration(ms) * time.Millisecond
	}
	if h.lock, err = takeLock(h.dir); err != nil {
		return err
	}
	// Clients queue on the socket while the server starts, and so need not poll.
	if h.listener, err = h.lock.listen(); err != nil {
		return err
	}
	crashpoint.At("host.listening")
	if h.log, err = openLog(h.dir); err != nil {
		return err
	}
	lives := lifelock.In(h.dir)
	lives.Sweep()
	life, err := lives.Hold(ulid.Make)
	if err != nil {
		return err
	}
	h.greeting = Greeting{Protocol: protocol, ID: life.ID, PID: os.Getpid(), Lock: identity(h.lock.info), Checks: true}

	if err := h.rescue(); err != nil {
		return err
	}
	var conn *nats.Conn
	if h.server, conn, err = openStore(ctx, h.dir, h.log, true); err != nil {
		return err
	}
	for subject, handle := range map[string]nats.MsgHandler{
		h.greeting.StopSubject():    func(*nats.Msg) { h.stop() },
		h.greeting.RecheckSubject(): func(*nats.Msg) { h.stopToRecheck() },
		h.greeting.CheckSubject():   h.answerCheck,
		h.greeting.ScrubSubject():   h.answerCheck,
	} {
		if _, err := conn.Subscribe(subject, handle); err != nil {
			return err
		}
	}
	return conn.Flush()
}

func (h *host) serve(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	joined, left := make(chan net.Conn), make(chan struct{})
	running.Go(func() { h.accept(ctx, joined) })
	running.Go(func() { h.protectSealed(ctx) })
	defer func() {
		cancel()
		_ = h.listener.Close()
		// After a clean stop the lock file no longer names it.
		_ = os.Remove(filepath.Dir(h.listener.Addr().String()))
		running.Wait()
		// A clean stop writes the server's state files, which spares the next
		// start a scan. They must not land in a directory that has replaced ours.
		if h.lock.inPlace() {
			h.server.Shutdown()
			crashpoint.At("host.shut-down")
			if err == nil {
				err = h.noteCleanStop()
			}
		}
	}()

	idle := time.NewTimer(max(h.idle, firstClientWait))
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	for clients := 0; ; {
		select {
		case conn := <-joined:
			clients++
			idle.Stop()
			running.Go(func() {
				h.relay(ctx, conn)
				select {
				case left <- struct{}{}:
				case <-ctx.Done():
				}
			})
		case <-left:
			if clients--; clients == 0 {
				idle.Reset(h.idle)
			}
		case <-check.C:
			if !h.lock.inPlace() {
				return nil
			}
			if err := h.health(); err != nil {
				h.log.Errorf("Stopping: %v", err)
				return err
			}
		case <-idle.C:
			// A client that connects from here on gets no greeting, and starts another host.
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (h *host) stopToRecheck() {
	h.recheck.Store(true)
	h.stop()
}

func (h *host) noteCleanStop() error {
	if err := h.streams.close(h.dir); err != nil {
		// With no inventory, the next host checks every block.
		h.log.Errorf("Put the blocks in order: %v", err)
	}
	if h.recheck.Load() {
		return h.lock.write(recheckStop)
	}
	return h.lock.write(cleanStop)
}

// health returns a fault that only a new host can clear.
func (h *host) health() error {
	if _, err := os.Stat(h.listener.Addr().String()); err != nil {
		return fmt.Errorf("the socket is gone: %w", err)
	}
	if status := h.server.Healthz(&server.HealthzOptions{}); status.Error != "" {
		return errors.New(status.Error)
	}
	return nil
}

func (h *host) accept(ctx context.Context, joined chan<- net.Conn) {
	for ctx.Err() == nil {
		conn, err := h.listener.Accept()
		if err != nil {
			// Most likely out of descriptors, until some client leaves.
			if sleep.For(ctx, checkEvery) {
				h.log.Errorf("Accept a client: %v", err)
			}
			continue
		}
		select {
		case joined <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
}

// relay joins a client to the server until either hangs up.
func (h *host) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	if json.NewEncoder(client).Encode(h.greeting) != nil {
		return
	}
	inner, err := h.server.InProcessConn()
	if err != nil {
		return
	}
	hangUp := func() { _, _ = client.Close(), inner.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var outbound sync.WaitGroup
	outbound.Go(func() {
		if _, err := io.Copy(client, inner); err != nil {
			// The client has left, but its last messages may still be on their way in.
			_, _ = io.Copy(io.Discard, inner)
		}
		hangUp()
	})
	_, _ = io.Copy(inner, client)
	hangUp()
	outbound.Wait()
}
