package execute

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"akm/engine/internal/proctree"
	"akm/internal/secret"
)

const (
	serverUser       = "opencode"
	passwordVariable = "OPENCODE_SERVER_PASSWORD"
	// serverStartTimeout applies to attempts that have no timeout of their own, too.
	serverStartTimeout = 2 * time.Minute
	// maxServers is how many servers may run before an idle one is stopped.
	maxServers = 4
)

// lifeline runs "$@" beside a shell that waits for the end of its stdin, a pipe
// that only the worker holds open. However the worker dies, that shell then kills
// the server's process group.
const lifeline = `exec 3<&0
(read -r _ <&3; trap '' TERM; kill -s TERM 0; trap - TERM; sleep 2; kill -s KILL 0) >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-`

// serverSpec is how to start an OpenCode server. Attempts with the same argv and
// env share one.
type serverSpec struct {
	argv    []string
	env     variables
	dir     string
	secrets secret.Set
}

type server struct {
	serverSpec
	token, password string
	cancel          context.CancelFunc
	// url is set before listening is closed, and failure before gone is.
	url             string
	failure         error
	listening, gone chan struct{}

	// users is guarded by servers.mu.
	users int
}

// servers holds those of an Executor that take new sessions.
type servers struct {
	mu   sync.Mutex
	open []*server
}

func (p *servers) acquire(spec serverSpec) *server {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = slices.DeleteFunc(p.open, (*server).ended)
	at := slices.IndexFunc(p.open, func(s *server) bool { return slices.Equal(s.argv, spec.argv) && maps.Equal(s.env, spec.env) })
	if at < 0 {
		at, p.open = len(p.open), append(p.open, startServer(spec))
	}
	p.open[at].users++
	return p.open[at]
}

// release ends one use of s. A retired server is stopped when its last user leaves.
func (p *servers) release(s *server, retire bool) {
	p.mu.Lock()
	s.users--
	if retire || s.users == 0 && len(p.open) > maxServers {
		p.open = slices.DeleteFunc(p.open, func(other *server) bool { return other == s })
	}
	unwanted := s.users == 0 && !slices.Contains(p.open, s)
	p.mu.Unlock()
	if unwanted {
		s.stop()
	}
}

func (p *servers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var stopping sync.WaitGroup
	for _, s := range p.open {
		stopping.Go(s.stop)
	}
	stopping.Wait()
	p.open = nil
}

func startServer(spec serverSpec) *server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &server{
		serverSpec: spec, token: rand.Text(), password: rand.Text(), cancel: cancel,
		listening: make(chan struct{}), gone: make(chan struct{}),
	}
	go func() {
		defer close(s.gone)
		s.failure = s.run(ctx)
	}()
	return s
}

// run returns why the server ended, once none of its processes is left.
func (s *server) run(ctx context.Context) error {
	watched, held, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("starting the OpenCode server: %w", err)
	}
	defer func() { _, _ = watched.Close(), held.Close() }()

	env := maps.Clone(s.env)
	env["OPENCODE_SERVER_USERNAME"], env[passwordVariable] = serverUser, s.password
	lastErrors := tail{limit: maxStderr}
	stderr := s.secrets.With(passwordVariable, s.password).Stream(lastErrors.add)
	tree := proctree.New(s.token)
	exit, err := tree.Run(ctx, proctree.Command{
		Argv: append([]string{"/bin/sh", "-c", lifeline, "akm-opencode"}, s.argv...),
		Env:  env.entries(s.dir), Dir: s.dir, StdinFile: watched, Stdout: &banner{s, tail{limit: maxStderr}}, Stderr: stderr,
	})
	if err == nil {
		err = tree.Kill()
	}
	if err != nil {
		return fmt.Errorf("running the OpenCode server: %w", err)
	}
	stderr.Flush()
	return fmt.Errorf("the OpenCode server exited with status %d: %s", exit.Code, lastErrors.text())
}

func (s *server) stop() {
	s.cancel()
	<-s.gone
}

func (s *server) ended() bool {
	select {
	case <-s.gone:
		return true
	default:
		return false
	}
}

// await returns once the server listens, which must be on loopback.
func (s *server) await(ctx context.Context) error {
	select {
	case <-s.listening:
	case <-s.gone:
		return s.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(serverStartTimeout):
		return fmt.Errorf("the OpenCode server did not start listening within %s", serverStartTimeout)
	}
	address, err := url.Parse(s.url)
	if err != nil || address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback() {
		return fmt.Errorf("the OpenCode server listens on %s, which is not loopback", s.url)
	}
	return nil
}

// banner reads a server's stdout for the line that gives its address.
type banner struct {
	server *server
	seen   tail
}

func (b *banner) Write(chunk []byte) (int, error) {
	if b.server.url == "" {
		b.seen.add(chunk)
		_, rest, _ := bytes.Cut(b.seen.data, []byte("server listening on "))
		if address, _, whole := bytes.Cut(rest, []byte("\n")); whole && len(address) > 1 {
			b.server.url = string(bytes.TrimSuffix(address, []byte("\r")))
			close(b.server.listening)
		}
	}
	return len(chunk), nil
}
