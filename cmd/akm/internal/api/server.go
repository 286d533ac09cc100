package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
	"akm/internal/diag"
)

// Prefix begins the path of every request that is for the API, in any version.
const Prefix = "/api/"

const base = Prefix + "v1"

// Options configure a Server.
type Options struct {
	// App has an open Engine.
	App   *app.App
	Token string
	Log   *slog.Logger
	// Stopped is told of each run that a request set going here, once it stops.
	Stopped func(context.Context, *view.Report)
}

// Server checks the token itself. It takes no cookie, so another site cannot
// have a browser call it, and the name that it is called by does not matter.
type Server struct {
	Options
	api, webhooks *app.Serving
	mux           *http.ServeMux
}

// New returns a Server that drives runs until ctx ends.
func New(ctx context.Context, options Options) *Server {
	serving := func(trigger view.Trigger) *app.Serving {
		return options.App.Serving(ctx, app.ServingOptions{Trigger: trigger, Log: options.Log, Stopped: options.Stopped})
	}
	s := &Server{Options: options, api: serving(view.ByAPI), webhooks: serving(view.ByWebhook), mux: http.NewServeMux()}
	methods := map[string][]string{}
	for _, route := range routes() {
		s.handle(route.method+" "+base+route.path, route.signed, func(c *call) error {
			if err := route.checkQuery(c.request); err != nil {
				return err
			}
			return route.serve(c)
		})
		methods[route.path] = append(methods[route.path], route.method)
	}
	for path, allowed := range methods {
		s.handle(base+path, false, func(c *call) error {
			c.writer.Header().Set("Allow", strings.Join(allowed, ", "))
			return withStatus(http.StatusMethodNotAllowed, diag.Errorf(diag.UnknownCommand, "%s takes %s", base+path, strings.Join(allowed, " or ")))
		})
	}
	s.handle("/", false, func(c *call) error {
		return withStatus(http.StatusNotFound, diag.Errorf(diag.UnknownCommand, "there is no route %.200s", c.request.URL.Path).WithHint("%s/openapi.json lists the routes.", base))
	})
	return s
}

// handle asks for the token, unless the handler checks a signature in its place.
func (s *Server) handle(pattern string, signed bool, handler func(*call) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Server: s, writer: w, request: r, ctx: r.Context()}
		if !signed && !s.authorized(r) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="akm"`)
			c.fail(withStatus(http.StatusUnauthorized, diag.Errorf(diag.NotAuthorized, "this needs the token of `akm serve`").WithHint(`Send it as "Authorization: Bearer <token>".`)))
		} else if err := handler(c); err != nil {
			c.fail(err)
		}
	})
}

// authorized compares digests, so that its time does not give away the length either.
func (s *Server) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(s.Token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], want[:]) == 1
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.mux.ServeHTTP(w, r)
}

// Wait returns once the Server has let go of its runs. Call it after the context
// has ended and the last request has been served.
func (s *Server) Wait() {
	s.api.Wait()
	s.webhooks.Wait()
}
