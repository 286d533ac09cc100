package mockmodel

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Request is one model call, as it was received.
type Request struct {
	// Index counts the server's calls from zero.
	Index  int
	At     time.Time
	Path   string
	Header http.Header
	Body   []byte
	Model  string
	// System and User join the texts of those roles with newlines.
	System, User string
	// Tools are the names of those on offer.
	Tools []string
	// ToolResults are the texts that earlier tool calls returned.
	ToolResults []string

	stream bool
}

// id names something in the reply to r, uniquely on this server.
func (r *Request) id(prefix string) string { return fmt.Sprintf("%s_%d", prefix, r.Index) }

// Reply says how to answer. The zero value is an empty, successful reply.
// NoUsage and Plain apply only to Chat Completions.
type Reply struct {
	Text string
	// Call makes the reply a call of a tool.
	Call *ToolCall
	// Model is the one reported as served. It defaults to the one requested.
	Model string
	// InputTokens and OutputTokens default to 100 and 20, unless NoUsage is set.
	InputTokens, OutputTokens int
	NoUsage                   bool
	// Finish is why the reply ended, in the protocol's own word. The default is a normal end.
	Finish string

	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status     int
	RetryAfter string

	// Stall holds the reply back until it is closed, the client leaves, or the
	// server is closed.
	Stall <-chan struct{}
	// Cut drops the connection in the middle of the stream.
	Cut bool
	// Plain sends one JSON completion even if a stream was asked for.
	Plain bool
}

// ToolCall names a tool, and gives its arguments as a JSON object.
type ToolCall struct{ Name, Arguments string }

// Handler decides the reply to a request. It is called concurrently.
type Handler func(Request) Reply

// Say returns a handler that always answers text.
func Say(text string) Handler { return func(Request) Reply { return Reply{Text: text} } }

// Server is a running mock.
type Server struct {
	// URL is the scheme and address, with no path.
	URL string

	http    *httptest.Server
	handler Handler
	stop    func()
	stopped <-chan struct{}

	mu       sync.Mutex
	requests []Request
	// arrived is closed, and replaced, at each request.
	arrived chan struct{}
}

// Start runs a server until the test ends.
func Start(tb testing.TB, handler Handler) *Server {
	tb.Helper()
	s := New(handler)
	tb.Cleanup(s.Close)
	return s
}

// New runs a server until it is closed.
func New(handler Handler) *Server {
	stopped := make(chan struct{})
	s := &Server{handler: handler, stop: sync.OnceFunc(func() { close(stopped) }), stopped: stopped, arrived: make(chan struct{})}
	mux := http.NewServeMux()
	for pattern, p := range protocols {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(p, w, r) })
	}
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close releases stalled replies and waits for the server to end.
func (s *Server) Close() {
	s.stop()
	s.http.Close()
}

// Endpoint is the value for an llm engine's endpoint setting.
func (s *Server) Endpoint() string { return s.URL + "/v1/chat/completions" }

// Requests returns the calls received so far, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await returns the calls received, once there are at least n.
func (s *Server) Await(ctx context.Context, n int) ([]Request, error) {
	for {
		s.mu.Lock()
		count, arrived := len(s.requests), s.arrived
		s.mu.Unlock()
		if count >= n {
			return s.Requests(), nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for model call %d, after %d: %w", n, count, ctx.Err())
		}
	}
}

// protocol is one provider's wire format.
type protocol struct {
	// read fills in req from its Path and Body.
	read  func(req *Request) error
	write func(w wire, req Request, reply Reply)
}

var protocols = map[string]protocol{
	"POST /v1/chat/completions":  {readChat, writeChat},
	"POST /v1/responses":         {readResponses, writeResponses},
	"POST /v1/messages":          {readMessages, writeMessages},
	"POST /v1beta/models/{call}": {readGemini, writeGemini},
}

func (s *Server) serve(p protocol, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	req := Request{At: time.Now(), Path: r.URL.Path, Header: r.Header.Clone(), Body: body}
	if err == nil {
		err = p.read(&req)
	}
	if err != nil {
		wire{w}.fail(Reply{Status: http.StatusBadRequest, Text: err.Error()})
		return
	}
	s.record(&req)
	reply := s.handler(req)
	if reply.Stall != nil {
		select {
		case <-reply.Stall:
		case <-r.Context().Done():
			return
		case <-s.stopped:
			return
		}
	}
	if reply.Status != 0 && reply.Status != http.StatusOK {
		wire{w}.fail(reply)
		return
	}
	reply.Model = cmp.Or(reply.Model, req.Model)
	if reply.InputTokens == 0 && reply.OutputTokens == 0 {
		reply.InputTokens, reply.OutputTokens = 100, 20
	}
	p.write(wire{w}, req, reply)
}

func (s *Server) record(req *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	req.Index = len(s.requests)
	s.requests = append(s.requests, *req)
	close(s.arrived)
	s.arrived = make(chan struct{})
}
