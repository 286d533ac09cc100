package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"akm/bench/internal/app"
	"akm/bench/internal/site"
)

// workload measures a system once, on an empty site, and gives a value for each of its rows.
type workload struct {
	name    string
	rows    []row
	measure func(system, *site.Site) ([]float64, error)
	// floor and peers say who is measured beside akm.
	floor, peers bool
	// once is for a figure that varies little or takes long, and extra for one that is measured only if asked for.
	once, extra bool
}

const (
	shell     = "true"
	noOp      = ""
	width     = 64
	syncDelay = 5 * time.Millisecond
)

func chain(steps int, script string) app.Job {
	return app.Job{ID: "job", Runs: 1, Steps: steps, Width: 1, Script: script}
}

func fanOut(steps int, script string) app.Job {
	return app.Job{ID: "job", Runs: 1, Steps: steps, Width: width, Script: script}
}

var workloads = []workload{
	{name: "chain", floor: true, peers: true, measure: measureChain, rows: []row{
		{title: "Chain of 1,000 `sh -c true`", unit: "ms/step", targets: []target{{bestPeer, 1}, {floorName, 1.5}}},
	}},
	{name: "memory", floor: true, peers: true, measure: measureMemory, rows: []row{
		{title: "Memory of all processes in that chain, shared pages once (PSS)", unit: "MB", targets: []target{{"Restate", 0.25}}},
		{title: "The same, shared pages in each process (RSS)", unit: "MB", targets: []target{{"Restate", 0.25}}},
	}},
	{name: "fanout", floor: true, peers: true, measure: rate(fanOut(2000, shell)), rows: []row{
		{title: "Fan-out of 2,000 `sh -c true`, 64 wide", unit: "steps/s", rate: true, targets: []target{{bestPeer, 1}, {floorName, 1}}},
	}},
	{name: "noop", peers: true, measure: rate(fanOut(2000, noOp)), rows: []row{
		{title: "Fan-out of 2,000 no-ops, 64 wide", unit: "steps/s", rate: true, targets: []target{{bestPeer, 1.5}}},
	}},
	{name: "runs", peers: true, measure: rate(app.Job{ID: "job", Runs: 200, Steps: 10, Width: 1}), rows: []row{
		{title: "200 runs at once, 10 no-ops each", unit: "steps/s", rate: true, targets: []target{{bestPeer, 1}}},
	}},
	{name: "start", peers: true, measure: measureStart, rows: []row{
		{title: "Empty directory to a finished 3-step run", unit: "ms", targets: []target{{bestPeer, 1}}},
	}},
	{name: "recovery", peers: true, measure: measureRecovery, rows: []row{
		{title: "`kill -9` of every process to the step running again", unit: "ms", targets: []target{{"DBOS", 2}}},
	}},
	{name: "slowdisk", floor: true, peers: true, measure: measureSlowDisk, rows: []row{
		{title: "Chain of 100, with 5 ms added to each sync", unit: "ms/step"},
		{title: "Syncs in that chain", unit: "per step"},
	}},
	{name: "bytes", peers: true, once: true, measure: measureBytes, rows: []row{{title: "Stored, in a chain of 300", unit: "bytes/step", targets: []target{{"Restate", 1}}}}},
	{name: "lengths", floor: true, measure: measureLengths, rows: []row{
		{title: "Chain of 200 `sh -c true`", unit: "ms/step", targets: []target{{floorName, 3}}},
		{title: "Chain of 2,000 `sh -c true`", unit: "ms/step", targets: []target{{floorName, 3}}},
		{title: "The same, memory of all processes (RSS)", unit: "MB", targets: []target{{limit: 100}}},
	}},
	{name: "growth", once: true, measure: growth(noOp), rows: growthRows("no-ops")},
	{name: "growth-sh", extra: true, once: true, measure: growth(shell), rows: growthRows("`sh -c true`")},
}

// warm starts a system and gives it a little of the job, so that its start is not measured.
func warm(sys system, s *site.Site, job app.Job) (session, error) {
	started, err := sys.start(s)
	if err != nil {
		return nil, err
	}
	job.ID, job.Runs, job.Steps = "warm", min(job.Runs, 10), min(job.Steps, 20)
	return started, runJob(started, job)
}

// timeOf returns the milliseconds that a job takes.
func timeOf(started session, job app.Job) (float64, error) {
	run, err := started.prepare(job)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	err = run()
	return since(began), err
}

// costOf is timeOf with a watch on memory, which no comparison of speed has.
func costOf(started session, s *site.Site, job app.Job) (ms float64, _ site.Memory, err error) {
	peak := s.WatchMemory()
	ms, err = timeOf(started, job)
	return ms, peak(), err
}

func warmTime(sys system, s *site.Site, job app.Job) (float64, error) {
	started, err := warm(sys, s, job)
	if err != nil {
		return 0, err
	}
	return timeOf(started, job)
}

func since(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

func measureChain(sys system, s *site.Site) ([]float64, error) {
	job := chain(1000, shell)
	ms, err := warmTime(sys, s, job)
	return []float64{ms / float64(job.Steps)}, err
}

func measureMemory(sys system, s *site.Site) ([]float64, error) {
	job := chain(1000, shell)
	started, err := warm(sys, s, job)
	if err != nil {
		return nil, err
	}
	_, memory, err := costOf(started, s, job)
	return []float64{memory.Proportional, memory.Resident}, err
}

func measureLengths(sys system, s *site.Site) ([]float64, error) {
	short, long := chain(200, shell), chain(2000, shell)
	short.ID = "short"
	started, err := warm(sys, s, short)
	if err != nil {
		return nil, err
	}
	small, err := timeOf(started, short)
	if err != nil {
		return nil, err
	}
	large, memory, err := costOf(started, s, long)
	return []float64{small / float64(short.Steps), large / float64(long.Steps), memory.Resident}, err
}

func rate(job app.Job) func(system, *site.Site) ([]float64, error) {
	return func(sys system, s *site.Site) ([]float64, error) {
		ms, err := warmTime(sys, s, job)
		return []float64{float64(job.Runs*job.Steps) / ms * 1000}, err
	}
}

func measureStart(sys system, s *site.Site) ([]float64, error) {
	began := time.Now()
	started, err := sys.start(s)
	if err == nil {
		err = runJob(started, chain(3, shell))
	}
	return []float64{since(began)}, err
}

func measureRecovery(sys system, s *site.Site) ([]float64, error) {
	// The first step ends. The second says that it runs, and hangs.
	job := chain(3, "if [ -e first ]; then echo > running; exec sleep 600; fi; : > first")
	job.Hangs = true
	if err := unix.Mkfifo(s.Path("running"), 0o600); err != nil {
		return nil, err
	}
	running, err := os.OpenFile(s.Path("running"), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer running.Close()
	awaitStep := func() error {
		err := running.SetReadDeadline(time.Now().Add(2 * time.Minute))
		if err == nil {
			_, err = running.Read(make([]byte, 64))
		}
		return err
	}

	started, err := warm(sys, s, chain(3, shell))
	if err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() { ended <- runJob(started, job) }()
	err = awaitStep()
	s.Kill()
	if outcome := <-ended; err != nil {
		return nil, errors.Join(err, outcome)
	}

	began := time.Now()
	if started, err = sys.start(s); err != nil {
		return nil, err
	}
	if err := started.recover(job); err != nil {
		return nil, err
	}
	err = awaitStep()
	return []float64{since(began)}, err
}

func measureSlowDisk(sys system, s *site.Site) ([]float64, error) {
	disk, err := s.SlowDisk(syncDelay)
	if err != nil {
		return nil, err
	}
	job := chain(100, shell)
	started, err := warm(sys, s, job)
	if err != nil {
		return nil, err
	}
	before := disk.Syncs()
	ms, err := timeOf(started, job)
	steps := float64(job.Steps)
	return []float64{ms / steps, float64(disk.Syncs()-before) / steps}, err
}

// measureBytes stops the system before each look, so that write-ahead logs have been folded in.
func measureBytes(sys system, s *site.Site) ([]float64, error) {
	sizeAfter := func(job app.Job) (int64, error) {
		started, err := sys.start(s)
		if err == nil {
			err = cmp.Or(runJob(started, job), s.Stop())
		}
		if err != nil {
			return 0, err
		}
		return s.StoredBytes()
	}
	small, job := chain(3, shell), chain(300, shell)
	small.ID = "warm"
	before, err := sizeAfter(small)
	if err != nil {
		return nil, err
	}
	after, err := sizeAfter(job)
	if err == nil && after <= before {
		err = fmt.Errorf("the store went from %d bytes to %d, so its stop left a log behind", before, after)
	}
	return []float64{float64(after-before) / float64(job.Steps)}, err
}

func growthRows(steps string) (rows []row) {
	for _, shape := range []string{"Chain of 10,000", "Map of 100,000"} {
		rows = append(rows,
			row{title: fmt.Sprint(shape, " ", steps), unit: "s"},
			row{title: "The same, against a tenth of the size", unit: "times", targets: []target{{limit: 11}}},
			row{title: "The same, memory of all processes (RSS)", unit: "MB", targets: []target{{limit: 500}}})
	}
	return rows
}

func growth(script string) func(system, *site.Site) ([]float64, error) {
	return func(sys system, s *site.Site) (values []float64, err error) {
		for i, job := range []app.Job{chain(10_000, script), fanOut(100_000, script)} {
			started, err := warm(sys, s, job)
			if err != nil {
				return nil, err
			}
			tenth := job
			tenth.ID, tenth.Steps = fmt.Sprint("tenth", i), job.Steps/10
			small, _, err := costOf(started, s, tenth)
			if err != nil {
				return nil, err
			}
			large, memory, err := costOf(started, s, job)
			if err := cmp.Or(err, s.Stop()); err != nil {
				return nil, err
			}
			values = append(values, large/1000, large/small, memory.Resident)
		}
		return values, nil
	}
}
