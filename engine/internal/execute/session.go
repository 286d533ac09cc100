package execute

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"akm/engine/internal/proctree"
	"akm/lowering"
)

const (
	// serverNote is the file in an attempt's scratch directory that holds the token
	// of its server, whose work KillLeftovers must end too.
	serverNote = "akm-server"
	// farewellTimeout bounds the calls that abort and delete a session.
	farewellTimeout = 5 * time.Second
)

// converse sends one message to a fresh session of an OpenCode server.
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
	capture, err := a.message(ctx, s, session.Body)
	retire = err != nil
	return capture, err
}

func (a *attempt) message(ctx context.Context, s *server, body string) (lowering.Capture, error) {
	var created struct{ ID string }
	reply, err := a.call(ctx, s, http.MethodPost, "/session", `{"title":"akm"}`)
	if err == nil {
		err = json.Unmarshal(reply, &created)
	}
	if err != nil {
		return lowering.Capture{}, fmt.Errorf("creating an OpenCode session: %w", err)
	}
	path := "/session/" + url.PathEscape(created.ID)
	request, err := a.serverRequest(ctx, s, http.MethodPost, path+"/message", body)
	if err != nil {
		return lowering.Capture{}, err
	}
	stopRefusing := a.refusePermissions(ctx, s)
	capture, err := a.exchange(request)
	stopRefusing()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	if err != nil {
		// The server works on when the connection drops. If it cannot be told to
		// stop, it must go, even at the cost of its other sessions.
		if _, err := a.call(ctx, s, http.MethodPost, path+"/abort", "{}"); err != nil {
			s.stop()
		}
	}
	// The reply counts the tokens of the last model call alone, and this those of all.
	if record, err := a.call(ctx, s, http.MethodGet, path, ""); err == nil {
		capture.Files = map[string][]byte{"session": record}
	}
	// A session that stays behind does no harm.
	_, _ = a.call(ctx, s, http.MethodDelete, path, "")
	return capture, err
}

func (a *attempt) serverRequest(ctx context.Context, s *server, method, path, body string) (*http.Request, error) {
	request, err := newRequest(ctx, method, s.url+path+"?"+url.Values{"directory": {a.dir}}.Encode(), body)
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
