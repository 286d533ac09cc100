package cli

import (
	"context"
	"time"

	"akm/cmd/akm/internal/app/retention"
	"akm/resolver/config"
)

// retentionPoll is how often serve reads the config to see whether a pass is due.
const retentionPoll = 5 * time.Second

// retain applies journal.retention at once, and then whenever it is due, until ctx ends.
func (s *server) retain(ctx context.Context, dirs config.Dirs) {
	polls := time.NewTicker(retentionPoll)
	defer polls.Stop()
	for first := true; ; first = false {
		// A broken config deletes nothing, and the timetable reports it.
		if cfg, err := config.Load(dirs); err == nil {
			runs, err := retention.Apply(ctx, s.engine, cfg, first)
			if len(runs) > 0 {
				s.log.Info("old runs deleted", "count", len(runs))
			}
			if err != nil && ctx.Err() == nil {
				s.log.Error("cannot apply journal.retention", "error", err)
			}
		}
		select {
		case <-polls.C:
		case <-ctx.Done():
			return
		}
	}
}
