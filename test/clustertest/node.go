package clustertest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test waits this long.
const patience = 2 * time.Minute

// program is AKM_TEST_NATS_SERVER, or else the server built from the module that akm embeds.
var program = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("AKM_TEST_NATS_SERVER"); path != "" {
		return path, nil
	}
	out, err := exec.Command("go", "tool", "-n", "nats-server").Output()
	return strings.TrimSpace(string(out)), err
})

// Node is one server. It keeps its addresses and its store when it is restarted.
type Node struct {
	Name string
	// Client, Route and Monitor are each a host:port.
	Client, Route, Monitor string
	// Dir holds the configuration, the log and the store.
	Dir string

	tb testing.TB
	// server is nil while the node is down.
	server, watchdog *exec.Cmd
}

func newNode(tb testing.TB, name string) *Node {
	n := &Node{Name: name, Client: Reserve(tb), Route: Reserve(tb), Monitor: Reserve(tb), Dir: tb.TempDir(), tb: tb}
	tb.Cleanup(n.Kill)
	return n
}

// Single starts a server that is in no cluster. config is added to its addresses.
func Single(tb testing.TB, config string) *Node {
	tb.Helper()
	n := newNode(tb, "single")
	n.configure(fmt.Sprintf("listen: %q\nhttp: %q\n%s", n.Client, n.Monitor, config))
	n.Start()
	n.await("healthy", n.healthy)
	return n
}

// JetStream is the configuration that switches it on, with the store in the node's Dir.
const JetStream = "jetstream { store_dir: store, sync_interval: always, max_file_store: 8GB, max_memory_store: 1GB }\n"

// Reserve returns a loopback address that nothing listens on, and that stays so
// until the test uses it. The port is below those that the system hands out,
// and its UDP twin is held to keep other tests away.
func Reserve(tb testing.TB) string {
	tb.Helper()
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 20000+rand.IntN(10000))
		twin, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		tb.Cleanup(func() { _ = twin.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			must(tb, listener.Close())
			return address
		}
	}
	tb.Fatal("no free port")
	return ""
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// URL is the node's address for clients.
func (n *Node) URL() string { return "nats://" + n.Client }

func (n *Node) configure(config string) {
	must(n.tb, os.WriteFile(filepath.Join(n.Dir, "nats.conf"), []byte(config), 0o600))
}

// Start starts a node that is down, and does not wait for it.
func (n *Node) Start() {
	n.tb.Helper()
	path, err := program()
	must(n.tb, err)
	log, err := os.OpenFile(filepath.Join(n.Dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(n.tb, err)
	defer log.Close()
	server := exec.Command(path, "-c", "nats.conf")
	server.Dir, server.Env, server.Stderr = n.Dir, []string{}, log
	must(n.tb, server.Start())
	// A test that panics or times out runs no cleanup, but does close this pipe.
	watchdog := exec.Command("/bin/sh", "-c", `read -r line; kill -9 "$0"`, strconv.Itoa(server.Process.Pid))
	_, err = watchdog.StdinPipe()
	must(n.tb, err)
	must(n.tb, watchdog.Start())
	n.server, n.watchdog = server, watchdog
}

// Kill sends SIGKILL unless the node is down, and waits until it is.
func (n *Node) Kill() {
	if n.server == nil {
		return
	}
	for _, cmd := range []*exec.Cmd{n.watchdog, n.server} {
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
	}
	n.server = nil
}

// get reads a page of the node's monitoring, and reports whether it was OK.
func (n *Node) get(path string, into any) bool {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + n.Monitor + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(into) == nil
}

func (n *Node) healthy() bool { return n.get("/healthz", &struct{}{}) }

func (n *Node) await(what string, holds func() bool) {
	n.tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(n.Dir, "log"))
			n.tb.Fatalf("%s is not %s:\n%s", n.Name, what, log[max(0, len(log)-4000):])
		}
	}
}
