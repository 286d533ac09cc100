package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"akm/internal/diag"
	"akm/internal/self"
	"akm/internal/sleep"
)

// Dial connects to the host of dir, and starts one from executable if there is
// none. An empty executable is this program. When it returns, the connection speaks NATS.
func Dial(ctx context.Context, dir, executable string) (net.Conn, Greeting, error) {
	pause := 500 * time.Microsecond
	for starts := 0; ; {
		conn, greeting, err := join(ctx, dir)
		if err == nil || diag.CodeOf(err) != "" {
			return conn, greeting, err
		}
		if errors.Is(err, errNoHost) && ctx.Err() == nil {
			if starts++; starts > maxStarts {
				return nil, Greeting{}, fmt.Errorf("the host (%s %s) exits as soon as it starts", cmp.Or(executable, os.Args[0]), Arg)
			}
			if err := start(ctx, dir, executable); err != nil {
				return nil, Greeting{}, err
			}
			if starts == 1 {
				continue
			}
		}
		// A host has the lock but no socket: it is in its first or last moments.
		if !sleep.For(ctx, pause) {
			return nil, Greeting{}, fmt.Errorf("reach the host: %w", err)
		}
		pause = min(pause*5/4, 50*time.Millisecond)
	}
}

// NewClient makes a NATS client of a connection from Dial.
func NewClient(conn net.Conn, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(dialed{conn}))...)
}

type dialed struct{ conn net.Conn }

func (d dialed) InProcessConn() (net.Conn, error) { return d.conn, nil }

// maxStarts leaves room for hosts that are killed, or lose the lock to one that is.
const maxStarts = 10

func join(ctx context.Context, dir string) (net.Conn, Greeting, error) {
	holder, err := readHolder(dir)
	if err != nil {
		return nil, Greeting{}, err
	}
	if err := checkPrivate(holder.socket); err != nil {
		return nil, Greeting{}, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", holder.socket)
	if err != nil {
		return nil, Greeting{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	greeting, err := readGreeting(conn)
	switch {
	case err != nil:
		err = fmt.Errorf("no greeting from %s: %w", holder.socket, err)
	case greeting.Protocol != protocol:
		err = diag.Errorf(diag.Incompatible, "the journal in %s is served by another version of akm (process %d speaks protocol %d, this akm %d)",
			dir, greeting.PID, greeting.Protocol, protocol).
			WithHint("Let that version's commands finish. Its host exits 10 seconds after the last one.")
	case greeting.Lock != holder.lock:
		err = fmt.Errorf("%s serves another directory", holder.socket)
	default:
		return conn, greeting, nil
	}
	_ = conn.Close()
	return nil, Greeting{}, err
}

// readGreeting reads byte by byte, so that what follows is left for the NATS client.
func readGreeting(conn net.Conn) (g Greeting, err error) {
	line := make([]byte, 1024)
	for i := range line {
		if _, err := io.ReadFull(conn, line[i:i+1]); err != nil {
			return g, err
		}
		if line[i] == '\n' {
			err = json.Unmarshal(line[:i], &g)
			return g, err
		}
	}
	return g, errors.New("the line is too long")
}

// refusal is a host's reason for not starting.
type refusal struct {
	Code    diag.Code `json:"code"`
	Message string    `json:"message"`
	Hint    string    `json:"hint"`
}

// start runs a candidate host, and returns once it serves or has exited.
func start(ctx context.Context, dir, executable string) error {
	report, hostEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	cmd := self.Command(context.WithoutCancel(ctx), executable, Arg, dir)
	cmd.Dir = "/"
	cmd.Env = []string{reportVariable + "=1"}
	for _, name := range []string{"HOME", "PATH", "TMPDIR", "TZ", idleVariable} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.ExtraFiles = []*os.File{hostEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = startBoundByModes(cmd, dir)
	_ = hostEnd.Close()
	if err != nil {
		// Not wrapped, or Explain would blame the directory for the program's permissions.
		return errors.New("start the host: " + err.Error())
	}
	// The host may outlive this client, so nothing can wait for the goroutine
	// that keeps it from becoming a zombie.
	go func() { _ = cmd.Wait() }()

	// A start is given time to finish: a caller that has closed the journal may
	// go on to delete the directory, which a starting server would create again.
	defer context.AfterFunc(ctx, func() { _ = report.SetReadDeadline(time.Now().Add(2 * time.Second)) })()
	var r refusal
	switch err := json.NewDecoder(report).Decode(&r); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return fmt.Errorf("wait for the host to start: %w", err)
	case r.Code == "":
		return fmt.Errorf("start the host: %s", r.Message)
	default:
		return &diag.Error{Code: r.Code, Message: r.Message, Hint: r.Hint}
	}
}
