package engine

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"akm/engine/internal/files"
	"akm/engine/internal/worker"
	"akm/internal/logfile"
	"akm/journal"
)

// workerArg makes the program an engine's own worker.
const workerArg = "__worker"

// Reexec turns this process into the journal's host or an engine's worker, and
// then exits, if that is what it was started as. Otherwise it returns at once.
func Reexec() {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == journal.HostArg:
		err = journal.ServeHost(os.Args[2])
	case len(os.Args) == 4 && os.Args[1] == workerArg:
		err = serveOwnWorker(os.Args[2], os.Args[3])
	default:
		return
	}
	if err != nil {
		slog.Error("exiting", "role", os.Args[1], "error", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func workerLogPath(dir string) string { return filepath.Join(dir, "worker.log") }

// serveOwnWorker works until its owner is gone and its attempts have ended.
func serveOwnWorker(dir, queue string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	owner, err := worker.AwaitOwner()
	if owner == nil {
		return err
	}
	log, err := logfile.Open(workerLogPath(dir))
	if err != nil {
		return err
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	if err := debug.SetCrashOutput(log, debug.CrashOptions{}); err != nil {
		return err
	}
	options := journal.Options{Dir: dir}
	if options.Cluster, err = journal.ClusterFromEnv(); err != nil {
		return err
	}
	// A signal is no failure to start, so it waits until there is work to stop.
	j, err := journal.Open(context.WithoutCancel(ctx), options)
	if err != nil {
		return err
	}
	presence, err := j.Announce()
	if err != nil {
		return err
	}
	err = worker.Run(ctx, j, worker.Options{
		Self: presence.Process, Queue: queue, Owner: owner, Checkouts: files.Root(dir), Drain: owner.Gone(), Log: slog.Default(),
		// A cluster that is gone for good cannot be told from one that is down, but by a signal.
		StoreExists: func() bool { return journal.Exists(options) && (options.Cluster.URL == "" || ctx.Err() == nil) },
	})
	return errors.Join(err, presence.Close(), j.Close())
}
