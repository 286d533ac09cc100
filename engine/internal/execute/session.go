package execute

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"akm/engine/internal/proctree"
	"akm/lowering"
)

const (
	// serverNote is the file in an attempt's scratch directory that holds the token
	// of its server, whose work KillLeftovers must end too.
	serverNote = "akm-server"
	// farewellTimeout bounds the calls that abort a session and read its record.
	farewellTimeout = 5 * time.Second
)

// converse sends one message to a session of an OpenCode server.
func (a *attempt) converse(ctx context.Context, session *lowering.Session, key string, bound variables) (lowering.Capture, error) {
	env := a.environment(bound, session.Server.Env)
	if key != "" && session.KeyEnv != "" {
		env[session.KeyEnv] = key
	}
	program, err := proctree.LookPath(session.Server.Argv[0], env.entries(a.dir), a.dir)
	if err != nil {
		return lowering.Capture{}, err
	}
	s := a.executor.servers.acquire(serverSpec{
		argv: append([]string{program}, session.Server.Argv[1:]...), env: env,
		dir: filepath.Dir(a.private), secrets: a.secrets,
	})
	// A server is not trusted with new work once a session of its own has broken off.
	retire := true
	defer func() { a.executor.servers.release(s, retire) }()
	a.secrets = a.secrets.With(passwordVariable, s.password)
	if _, err := a.writePrivate(serverNote, []byte(s.token)); err != nil {
		return lowering.Capture{}, err
	}
	if err := s.await(ctx); err != nil {
		return lowering.Capture{}, err
	}
	capture, err := a.message(ctx, s, session)
	retire = err != nil
	return capture, err
}

func (a *attempt) message(ctx context.Context, s *server, session *lowering.Session) (lowering.Capture, error) {
	var api sessionAPI = api1{a, s}
	if session.Create != "" {
		api = api2{a, s}
	}
	id, before, err := a.openSession(ctx, s, api, session)
	if err != nil {
		return lowering.Capture{}, fmt.Errorf("opening an OpenCode session: %w", err)
	}
	path := api.path(id)
	a.keeper.hear(id, 0)
	meter := &sessionMeter{attempt: a, id: id, before: before}
	stopAttending := a.attend(ctx, s, api, meter)
	capture, err := api.send(ctx, path, session)
	refused := stopAttending()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	// The server works on when the connection drops. If it cannot be told to
	// stop, it must go, even at the cost of its other sessions.
	if err != nil && api.abort(ctx, path) != nil {
		s.stop()
	}
	capture.Files = map[string][]byte{lowering.SessionRefusals: []byte(strings.Join(refused, "\n")), lowering.SessionRecordBefore: before}
	// The reply counts the tokens of the last model call alone, and this those of all.
	if record, err := a.call(ctx, s, http.MethodGet, path, ""); err == nil {
		capture.Files[lowering.SessionRecord] = record
		a.result.Usage = priced(meter.read(record), a.Request.Engine.Price)
	}
	// The database holds a reply that came with no usage, too.
	if err == nil && meter.replies == 0 && lowering.Parse(a.Request, capture).Failure == "" {
		a.keeper.hear(id, 1)
	}
	return capture, err
}

// openSession returns the id of the session to use, and its record if it has a history.
func (a *attempt) openSession(ctx context.Context, s *server, api sessionAPI, session *lowering.Session) (id string, record []byte, err error) {
	switch id = session.From; {
	case id == "":
		id, err = sessionID(api.create(ctx, session))
		return id, nil, err
	case session.Branch:
		// Version 1 cannot fork a session that has had an output schema.
		if id, err = sessionID(a.call(ctx, s, http.MethodPost, api.path(id)+"/fork", "{}")); err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w: %w", errNotBranched, err)
		}
	}
	for _, update := range session.Updates {
		if err == nil {
			_, err = a.call(ctx, s, update.Method, api.path(id)+update.Path, update.Body)
		}
	}
	if err == nil {
		record, err = a.call(ctx, s, http.MethodGet, api.path(id), "")
	}
	return id, record, err
}

func (a *attempt) serverRequest(ctx context.Context, s *server, method, path, body string) (*http.Request, error) {
	// Version 2 has its calls under /api, and each gives the query that it needs.
	if !strings.HasPrefix(path, "/api/") {
		path += "?" + url.Values{"directory": {a.dir}}.Encode()
	}
	request, err := newRequest(ctx, method, s.url+path, body)
	if err == nil {
		request.SetBasicAuth(serverUser, s.password)
	}
	return request, err
}

// call makes a request whose reply is short and is not logged.
func (a *attempt) call(ctx context.Context, s *server, method, path, body string) ([]byte, error) {
	request, err := a.serverRequest(ctx, s, method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := a.executor.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("HTTP %s: %s", response.Status, reply)
	}
	return reply, err
}

// serverTokens returns the tokens of the servers that these attempts were using.
func serverTokens(roots, tokens []string) []string {
	var found []string
	for _, root := range roots {
		for _, token := range tokens {
			if note, err := os.ReadFile(filepath.Join(root, proctree.ID(token), serverNote)); err == nil {
				found = append(found, string(note))
			}
		}
	}
	return found
}
