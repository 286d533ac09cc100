// Package remote connects to external NATS servers, sets up the journal's
// streams there, and explains what goes wrong. Of akm it imports only leaves
// and the journal's other internals.
package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"akm/internal/diag"
)

const (
	// dialTimeout is for each server in turn.
	dialTimeout = 5 * time.Second
	// A connection that leaves two pings unanswered is replaced when the third is due.
	pingInterval = 3 * time.Second
	minPayload   = 1 << 20
)

// oldest is the first release of the server that akm accepts: the one that it embeds, and is tested on.
var oldest = []int{2, 15}

// Options say where the servers are and how to prove who we are. All but URL are paths.
type Options struct{ URL, Creds, CA, Cert, Key string }

// Servers are those of one cluster.
type Servers struct {
	// Name is the URL without its credentials.
	Name string

	url     string
	options []nats.Option
}

func misconfigured(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.JournalMisconfigured, format, args...)
}

// New checks the options, and contacts nobody.
func New(o Options) (*Servers, error) {
	s := &Servers{url: o.URL, options: []nats.Option{
		nats.Name("akm"), nats.Timeout(dialTimeout), nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(2),
	}}
	var names []string
	for i, text := range strings.Split(o.URL, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" || u.RawQuery+u.Fragment != "" || u.Scheme != "nats" && u.Scheme != "tls" {
			// The text is not shown: it may hold a password.
			return nil, misconfigured("address %d in AKM_JOURNAL_URL is not that of a NATS server", i+1).
				WithHint("Write it like tls://nats1:4222,tls://nats2:4222. Percent-encode a password.")
		}
		if host := u.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			s.options = append(s.options, nats.Secure())
		}
		names = append(names, u.Scheme+"://"+u.Host)
	}
	s.Name = strings.Join(names, ",")
	if (o.Cert == "") != (o.Key == "") {
		return nil, misconfigured("only one of AKM_JOURNAL_CERT and AKM_JOURNAL_KEY is set").WithHint("Set both, or neither.")
	}
	for _, file := range []struct {
		variable, path string
		option         nats.Option
	}{
		{"AKM_JOURNAL_CREDS", o.Creds, nats.UserCredentials(o.Creds)},
		{"AKM_JOURNAL_CA", o.CA, nats.RootCAs(o.CA)},
		{"AKM_JOURNAL_CERT", o.Cert, nats.ClientCert(o.Cert, o.Key)},
	} {
		if file.path == "" {
			continue
		}
		if err := file.option(&nats.Options{}); err != nil {
			return nil, misconfigured("%s: cannot use %s: %w", file.variable, file.path, err).
				WithHint("Give a readable file. Certificates and their keys are in PEM.")
		}
		s.options = append(s.options, file.option)
	}
	return s, nil
}

// Connect connects to one of the servers. Its error has a code only if a retry would not help.
func (s *Servers) Connect(ctx context.Context, options ...nats.Option) (*nats.Conn, error) {
	type result struct {
		conn *nats.Conn
		err  error
	}
	// The library takes no context, and silent servers hold it for a timeout each.
	connected := make(chan result)
	go func() {
		conn, err := nats.Connect(s.url, slices.Concat(options, s.options)...)
		select {
		case connected <- result{conn, err}:
		case <-ctx.Done():
			conn.Close()
		}
	}()
	select {
	case r := <-connected:
		if r.err != nil {
			return nil, s.refusal(r.err)
		}
		if err := s.check(r.conn); err != nil {
			r.conn.Close()
			return nil, err
		}
		return r.conn, nil
	case <-ctx.Done():
		return nil, errors.New("no server answers")
	}
}

func (s *Servers) refusal(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch text := strings.ToLower(err.Error()); {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked),
		strings.Contains(text, "nkey"), strings.Contains(text, "error signing nonce"):
		return misconfigured("the journal at %s refuses these credentials: %w", s.Name, err).
			WithHint("Set AKM_JOURNAL_CREDS to a credentials file that it accepts, or correct the user and password in AKM_JOURNAL_URL.")
	case errors.Is(err, nats.ErrSecureConnWanted):
		return misconfigured("the journal at %s does not offer TLS", s.Name).
			WithHint("Add a tls block to the servers' configuration. Only a server on loopback may do without.")
	case untrusted:
		return misconfigured("the journal at %s is not trusted: %w", s.Name, err).
			WithHint("Set AKM_JOURNAL_CA to the authority that signed its certificate, and use a host name that the certificate lists.")
	case strings.Contains(text, "remote error: tls"):
		return s.explainTLS(err)
	}
	return err
}

func (s *Servers) explainTLS(err error) error {
	return misconfigured("the journal at %s refuses this client's TLS: %w", s.Name, err).
		WithHint("Set AKM_JOURNAL_CERT and AKM_JOURNAL_KEY to a certificate that it trusts.")
}

func (s *Servers) check(conn *nats.Conn) error {
	version := make([]int, 2)
	_, _ = fmt.Sscanf(conn.ConnectedServerVersion(), "%d.%d", &version[0], &version[1]) // What is unread stays zero.
	if slices.Compare(version, oldest) < 0 {
		return diag.Errorf(diag.Incompatible, "the journal at %s runs nats-server %s, and akm needs %d.%d or later", s.Name, conn.ConnectedServerVersion(), oldest[0], oldest[1]).
			WithHint("Upgrade the servers.")
	}
	if conn.MaxPayload() < minPayload {
		return misconfigured("the journal at %s takes messages of %d bytes, and akm needs %d", s.Name, conn.MaxPayload(), minPayload).
			WithHint("Raise max_payload to 1MB, which is the server's default.")
	}
	return nil
}

// Explain makes the error for giving up on the servers.
func (s *Servers) Explain(err error) error {
	if diag.CodeOf(err) != "" {
		return err
	}
	// A refused certificate may show only as this. So does a server that dies
	// just then, which is why Connect does not take it as final.
	if strings.Contains(err.Error(), "closed by remote after TLS handshake") {
		return s.explainTLS(err)
	}
	return diag.Errorf(diag.JournalFailed, "cannot use the journal at %s: %w", s.Name, err).
		WithHint("Check AKM_JOURNAL_URL, and that most of the servers are up, see each other and have disk space. Nothing that was acknowledged is lost.")
}
