package cli

import (
	"context"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/web"
	"akm/internal/diag"
)

// doorFlags say where serve listens, and whom it lets in.
type doorFlags struct {
	listen, tokenFile string
	hosts             []string
}

func (f *doorFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "serve HTTP at this `address`; port 0 is any free one")
	cmd.Flags().StringVar(&f.tokenFile, "token-file", "", "keep the token in this `file`, created if missing, and do not print it")
	cmd.Flags().StringArrayVar(&f.hosts, "allow-host", nil, "also answer to this host `name`; may be repeated")
}

// door is serve's socket and its guard.
type door struct {
	listener net.Listener
	guard    *web.Guard
	// address is for a browser on this machine.
	address string
	// exposed means that the socket is not on loopback.
	exposed bool
}

func (f *doorFlags) open(ctx context.Context) (_ *door, err error) {
	token := web.NewToken()
	query := "?token=" + token
	if f.tokenFile != "" {
		if token, err = web.TokenFrom(f.tokenFile); err != nil {
			return nil, err
		}
		query = ""
	}
	d := &door{}
	if d.guard, err = web.NewGuard(token, f.hosts); err != nil {
		return nil, err
	}
	// An empty address would mean every interface.
	if _, _, err = net.SplitHostPort(f.listen); err == nil {
		d.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	}
	if err != nil {
		return nil, diag.Errorf(diag.InvalidFlagValue, "--listen: %w", err).WithHint("Give a free host:port, such as 127.0.0.1:7433.")
	}
	bound := d.listener.Addr().(*net.TCPAddr)
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	d.address, d.exposed = "http://"+net.JoinHostPort(host, strconv.Itoa(bound.Port))+"/"+query, !bound.IP.IsLoopback()
	return d, nil
}
