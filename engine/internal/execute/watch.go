package execute

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"akm/ir"
	"akm/lowering"
)

// errLingering stops a harness that has given its result, and does not exit.
var errLingering = errors.New("the harness stayed quiet after its result")

// watch reads a harness's output as it comes: it reports what has been spent, and
// stops a process that is quiet after its result. One goroutine writes both streams.
type watch struct {
	progress *lowering.Progress
	spent    func(ir.Usage)
	// heard is called after each line of stdout.
	heard   func()
	quiet   *time.Timer
	streams []*lineFilter
	// answered means that the harness had given its result when stopping began. What
	// it prints as it is killed does not count, though it may look like one.
	answered bool
	stopping <-chan struct{}
}

// watchHarness returns a nil watch if the harness tells nothing before its end.
// Stop is called with errLingering or errStartedAfresh.
func (a *attempt) watchHarness(ctx context.Context, stop context.CancelCauseFunc) *watch {
	progress := lowering.NewProgress(a.Request.Engine.Platform)
	if progress == nil {
		return nil
	}
	w := &watch{progress: progress, stopping: ctx.Done(), quiet: time.AfterFunc(time.Hour, func() { stop(errLingering) })}
	w.quiet.Stop()
	w.spent = a.spend
	w.heard = func() {
		if !a.keeper.hear(progress.Conversation, progress.Replies) {
			stop(errStartedAfresh)
		}
	}
	return w
}

func (a *attempt) spend(usage ir.Usage) {
	if a.Spent != nil {
		a.Spent(a.spentBefore.Add(priced(usage, a.Request.Engine.Price)))
	}
}

// filter returns a writer that passes on the lines of a stream that are worth keeping.
func (w *watch) filter(to io.Writer, stderr bool) io.Writer {
	f := &lineFilter{to: to, keep: func(line []byte) bool {
		before := w.progress.Usage
		keep := w.progress.Read(line, stderr)
		if tokens(w.progress.Usage) > tokens(before) || before.CostUSD != w.progress.Usage.CostUSD {
			w.spent(w.progress.Usage)
		}
		// A server that it left behind may never stop writing to stderr.
		if !stderr {
			w.heard()
			w.restartGrace()
		}
		return keep
	}}
	w.streams = append(w.streams, f)
	return f
}

func (w *watch) restartGrace() {
	select {
	case <-w.stopping:
		return
	default:
	}
	if w.answered = w.progress.Grace > 0; w.answered {
		w.quiet.Reset(w.progress.Grace)
	} else {
		w.quiet.Stop()
	}
}

func (w *watch) close() {
	for _, f := range w.streams {
		f.flush()
	}
	w.quiet.Stop()
}

func tokens(usage ir.Usage) int64 {
	if n := usage.Tokens(); n != nil {
		return *n
	}
	return 0
}

// lineFilter passes on the lines that keep accepts, and any that is too long to hold.
type lineFilter struct {
	to      io.Writer
	keep    func(line []byte) bool
	line    []byte
	passing bool
}

func (f *lineFilter) Write(chunk []byte) (int, error) {
	for part := range bytes.Lines(chunk) {
		f.line = append(f.line, part...)
		ended := part[len(part)-1] == '\n'
		if f.passing = f.passing || len(f.line) > maxEvents; ended || f.passing {
			f.flush()
			f.passing = !ended
		}
	}
	return len(chunk), nil
}

func (f *lineFilter) flush() {
	if len(f.line) > 0 && (f.passing || f.keep(f.line)) {
		_, _ = f.to.Write(f.line) // Neither a capture nor a log fails.
	}
	f.line = f.line[:0]
}
