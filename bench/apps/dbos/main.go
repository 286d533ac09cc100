// Command dbos runs the benchmark's jobs on DBOS and SQLite. Its argument is its store.
package main

import (
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"

	"akm/bench/internal/app"
)

// Given a URL, DBOS would set synchronous to NORMAL, which does not sync a commit.
const pragmas = "?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=foreign_keys(ON)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"

func main() {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(os.Args[1], "dbos.db")+pragmas)
	app.Check(err)
	// Writers then queue for the connection, and do not sleep on SQLite's lock.
	db.SetMaxOpenConns(1)
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName: "bench", SQLiteSystemDB: db,
		// Without a version, each start hashes the program.
		ApplicationVersion: "1",
		Logger:             slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	app.Check(err)
	dbos.RegisterWorkflow(ctx, flow)
	app.Check(dbos.Launch(ctx))
	app.Serve(func(id string, job app.Job) error {
		run, err := dbos.RunWorkflow(ctx, flow, job, dbos.WithWorkflowID(id))
		if err == nil {
			_, err = run.GetResult()
		}
		return err
	})
	// Closing does not always fold the log in, which would then count as stored.
	_, err = db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	app.Check(err)
	app.Check(dbos.Shutdown(ctx, 5*time.Second))
	app.Check(db.Close())
}

func flow(ctx dbos.Context, job app.Job) (string, error) {
	step := func(context.Context) (string, error) { return app.Step(job.Script) }
	if job.Width == 1 {
		for range job.Steps {
			if _, err := dbos.RunAsStep(ctx, step); err != nil {
				return "", err
			}
		}
		return "", nil
	}
	// The window waits for its oldest step, since dbos.Select would cost a write of its own.
	var window []<-chan dbos.StepOutcome[string]
	for started := 0; started < job.Steps || len(window) > 0; {
		if started < job.Steps && len(window) < job.Width {
			outcome, err := dbos.Go(ctx, step)
			if err != nil {
				return "", err
			}
			window, started = append(window, outcome), started+1
			continue
		}
		if outcome := <-window[0]; outcome.Err != nil {
			return "", outcome.Err
		}
		window = window[1:]
	}
	return "", nil
}
