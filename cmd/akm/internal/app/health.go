package app

import (
	"context"
	"time"

	"akm/cmd/akm/internal/app/health"
)

// Health checks the installation. The failure rates cover the time since a moment, and
// probe allows one request to each configured endpoint.
func (a *App) Health(ctx context.Context, since time.Time, probe bool) (r health.Report, err error) {
	options, err := a.journalOptions()
	if err != nil {
		return r, err
	}
	dirs, _ := a.Dirs() // The journal's options came from them.
	return health.Examine(ctx, health.Options{Dir: a.Dir, Dirs: dirs, Journal: options, Since: since, Probe: probe}), nil
}
