package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/daemon"
	"akm/engine"
)

func (a *akm) serveCommand() *cobra.Command {
	var o daemon.ServeOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Fire schedules, drive detached runs and serve the web page",
		Long: `Fire the enabled schedules, and drive the runs that they and
"akm workflow run --detach" start. Edits to tasks and to the config are picked up.
It prints the address of the web page, with the token that opens it and the JSON
API under /api/v1. If journal.retention is set, it deletes older runs as it starts,
and then hourly.

SIGINT or SIGTERM ends it. Steps in flight go on, and the next "akm serve"
resumes their runs. The log goes to stderr: text on a terminal, else JSON lines.`,
		Example: `  akm serve
  akm serve --listen 127.0.0.1:7433 --token-file ~/.config/akm/token`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			// A second signal ends the process at once.
			context.AfterFunc(ctx, stop)
			// The address is all that serve writes to stdout.
			o.Log, o.Announce = a.logger(), func(address string) { fmt.Fprintln(a.stdout, address) }
			return daemon.Serve(ctx, a.app(), o)
		},
	}
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:0", "serve HTTP at this `address`; port 0 is any free one")
	cmd.Flags().StringVar(&o.TokenFile, "token-file", "", "keep the token in this `file`, created if missing, and do not print it")
	cmd.Flags().StringArrayVar(&o.Hosts, "allow-host", nil, "also answer to this host `name`; may be repeated")
	return cmd
}

func (a *akm) workerCommand() *cobra.Command {
	var work engine.Work
	var address string
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Execute the units of a named queue, on any machine",
		Long: `Execute the units that name a queue with "queue" or "runs-on". A worker needs
no bundle and no config. With AKM_JOURNAL_URL it serves every machine of a cluster.

Of its environment, steps get PATH, HOME and the like, and what --allow-env names.
Key files, env assets and their secrets are read only under an --allow-path.

SIGINT or SIGTERM drains it: it finishes what it has, and exits. A second signal
stops those steps. The log goes to stderr: text on a terminal, else JSON lines.`,
		Example: `  akm worker --queue gpu
  akm worker --queue review --concurrency 8 --root /srv/repo --allow-env ANTHROPIC_API_KEY`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			work.Log = a.logger()
			return a.workUntilSignalled(cmd.Context(), work, address)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&work.Queue, "queue", "default", "the `name` of the queue")
	flags.IntVar(&work.Concurrency, "concurrency", 4, "run at most `n` units at once")
	flags.StringVar(&work.Root, "root", ".", "the `dir` that units run in")
	flags.StringSliceVar(&work.AllowEnv, "allow-env", nil, "release the variable of this `name` or pattern, such as 'AWS_*'; may be repeated")
	flags.StringArrayVar(&work.AllowPaths, "allow-path", nil, "release the secrets in this file or directory, by `path`; may be repeated")
	flags.StringVar(&address, "listen", "", "serve /healthz and /metrics, with no token, at this `address`")
	return cmd
}

// workUntilSignalled drains at one signal and stops the attempts at a second. A third ends the process.
func (a *akm) workUntilSignalled(ctx context.Context, work engine.Work, address string) error {
	signals, drain := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, abort := context.WithCancelCause(ctx)
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		defer signal.Stop(signals)
		select {
		case <-signals:
			close(drain)
			work.Log.Info("draining; a second signal stops the attempts in hand")
		case <-ctx.Done():
		}
		select {
		case s := <-signals:
			abort(exitStatus(128 + s.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	work.Drain = drain
	err := daemon.Work(ctx, a.app(), work, address)
	abort(nil)
	<-listening
	return err
}

// logger is the log of a command that runs until it is stopped.
func (a *akm) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if a.flags.quiet {
		options.Level = slog.LevelError
	} else if a.flags.verbose {
		options.Level = slog.LevelDebug
	}
	if format := a.flags.format.value; format == "text" || format == "" && a.stderrIsTerminal {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}
