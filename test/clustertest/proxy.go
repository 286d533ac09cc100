package clustertest

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
)

// Proxy is the network between one machine and the servers.
type Proxy struct {
	// URL takes the place of the servers' own.
	URL string

	mu sync.Mutex
	// whole is closed unless the network is cut.
	whole chan struct{}
}

// NewProxy forwards to the nodes until the test ends.
func NewProxy(tb testing.TB, nodes ...*Node) *Proxy {
	tb.Helper()
	p := &Proxy{whole: make(chan struct{})}
	close(p.whole)
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tb.Cleanup(func() {
		cancel()
		tasks.Wait()
	})
	var urls []string
	for _, n := range nodes {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(tb, err)
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		urls = append(urls, "nats://"+listener.Addr().String())
		tasks.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				tasks.Go(func() { p.join(ctx, client, n.Client) })
			}
		})
	}
	p.URL = strings.Join(urls, ",")
	return p
}

// Cut stops all traffic and closes nothing, as a broken network does. What was
// sent meanwhile arrives after Mend, however stale it is by then.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.whole = make(chan struct{})
}

// Mend undoes Cut.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.whole)
}

func (p *Proxy) wait(ctx context.Context) {
	p.mu.Lock()
	whole := p.whole
	p.mu.Unlock()
	select {
	case <-whole:
	case <-ctx.Done():
	}
}

func (p *Proxy) join(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	p.wait(ctx)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })()
	var back sync.WaitGroup
	back.Go(func() { p.pass(ctx, server, client) })
	p.pass(ctx, client, server)
	back.Wait()
}

func (p *Proxy) pass(ctx context.Context, from, to net.Conn) {
	// The other direction may still have something to deliver.
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.wait(ctx)
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
