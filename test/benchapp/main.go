// Command benchapp drives many runs in one process for the benchmark in bench/,
// whose package app defines the protocol. It is in this module so that the
// benchmark's own need not follow akm's dependencies.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"akm/engine"
	"akm/engine/view"
	"akm/journal"
	"akm/resolver"
	"akm/resolver/config"
)

// job names the workflow in the file <ID>.md.
type job struct {
	ID   string
	Runs int
}

type result struct {
	Steps int
	Error string
}

func main() {
	engine.Reexec()
	if err := serve(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context) error {
	dirs, err := config.DirsFromEnv()
	if err != nil {
		return err
	}
	cfg, err := config.Load(dirs)
	if err != nil {
		return err
	}
	e, err := engine.Open(ctx, journal.Options{Dir: dirs.Journal()})
	if err != nil {
		return err
	}
	defer e.Close()
	for jobs, results := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); jobs.More(); {
		var j job
		if err := jobs.Decode(&j); err != nil {
			return err
		}
		var r result
		if r.Steps, err = run(ctx, e, resolver.New(cfg), j); err != nil {
			r.Error = err.Error()
		}
		if err := results.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

// run returns how many steps were completed.
func run(ctx context.Context, e *engine.Engine, r *resolver.Resolver, j job) (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	asset, err := r.LocateWorkflow(j.ID+".md", dir)
	if err != nil {
		return 0, err
	}
	plan, err := r.FreezeWorkflow(asset, resolver.WorkflowOptions{})
	if err != nil {
		return 0, err
	}
	var (
		runs  errgroup.Group
		steps atomic.Int64
	)
	for range j.Runs {
		runs.Go(func() error {
			report, err := e.Start(ctx, engine.Start{Plan: plan, Scope: dir}, engine.Drive{})
			if err != nil {
				return err
			}
			for _, step := range report.Executed() {
				if step.Status == view.Completed {
					steps.Add(1)
				}
			}
			return nil
		})
	}
	err = runs.Wait()
	return int(steps.Load()), err
}
