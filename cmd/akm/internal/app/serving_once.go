package app

import (
	"context"
	"time"

	"akm/engine/view"
	"akm/ir"
)

// ResumeEpoch is Resume for someone who saw the run in that epoch. If it has been
// taken up since, as by a repeat of the request, nothing more is done.
func (s *Serving) ResumeEpoch(ctx context.Context, id string, epoch uint64, budget ir.Budget) error {
	s.steering.Lock()
	defer s.steering.Unlock()
	report, err := s.app.Engine.Inspect(ctx, id)
	if err == nil && report.State.Epoch == epoch {
		_, err = s.Resume(ctx, id, budget)
	}
	return err
}

// stopPoll spaces the looks at a run whose stop is about to be recorded.
const stopPoll = 50 * time.Millisecond

// BeginCancel is Cancel, but returns as soon as the run is stopping. A repeat does
// nothing, where a second Cancel would stop the run's handlers too.
func (s *Serving) BeginCancel(ctx context.Context, id string) error {
	s.steering.Lock()
	defer s.steering.Unlock()
	// A caller that leaves must not let a repeat in before the first request is recorded.
	ctx, cache := context.WithoutCancel(ctx), s.app.Engine.NewRunCache()
	var ended chan error
	for {
		stopping := false
		err := cache.Read(ctx, id, func(report *view.Report) error {
			run, err := report.Brief(ctx)
			stopping = run.Stopping == view.ByCancel || run.Stopping == view.ByAbandon
			return err
		})
		if err != nil || stopping {
			return err
		}
		if ended == nil {
			ended = make(chan error, 1)
			s.drives.Go(func() {
				_, err := s.Cancel(ctx, id)
				ended <- err
			})
		}
		select {
		case err := <-ended:
			return err
		case <-time.After(stopPoll):
		}
	}
}
