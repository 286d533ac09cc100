package app

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"akm/cmd/akm/internal/app/notify"
	"akm/engine"
	"akm/internal/diag"
	"akm/scheduler"
)

// withOutbox calls use if the config has a receiver. A failure is only a warning, since it must not change a run.
func (a *App) withOutbox(e *engine.Engine, use func(*notify.Outbox) error) {
	dirs, _ := a.Dirs() // The engine was opened from them.
	outbox, err := notify.Open(e, dirs)
	if outbox != nil {
		err = errors.Join(err, use(outbox))
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		a.warnf("a notification may be late or lost: %v", err)
	}
}

func (a *App) watchEpoch(ctx context.Context, e *engine.Engine, epoch engine.Epoch) {
	a.withOutbox(e, func(outbox *notify.Outbox) error {
		a.warn(outbox.Unreachable()...)
		return outbox.Watch(ctx, epoch)
	})
}

// NotifyOfFailedFiring is a scheduler's Failing. a has an open Engine.
func (a *App) NotifyOfFailedFiring(ctx context.Context, id string, f scheduler.Firing) {
	a.withOutbox(a.Engine, func(outbox *notify.Outbox) error { return outbox.PostFailedFiring(ctx, id, f) })
}

// AttendToNotifications has those delivered that a crash or a reboot left. a has an open Engine.
func (a *App) AttendToNotifications(ctx context.Context) {
	a.withOutbox(a.Engine, func(outbox *notify.Outbox) error { return outbox.Attend(ctx) })
}

// NotifyTrials is what came of a test message.
type NotifyTrials struct {
	Receivers []notify.Trial `json:"receivers"`
}

// Failed reports whether some receiver did not take it.
func (t NotifyTrials) Failed() bool {
	return slices.ContainsFunc(t.Receivers, func(trial notify.Trial) bool { return trial.Error != "" })
}

// TestNotify sends a test message to each receiver.
func (a *App) TestNotify(ctx context.Context) (trials NotifyTrials, err error) {
	cfg, err := a.Config()
	if err != nil {
		return trials, err
	} else if len(cfg.Notify) == 0 {
		return trials, diag.Errorf(diag.InvalidConfig, "%s has no receiver under \"notify\"", cfg.Dirs.ConfigFile()).
			WithHint(`Add one: akm config set notify '[{"on": ["failed", "waiting"], "url": "https://…"}]'`)
	}
	trials.Receivers, err = notify.Test(ctx, cfg)
	return trials, err
}

// Deliveries counts a message once for each receiver that took it.
type Deliveries struct {
	Delivered int `json:"delivered"`
	// Backlog has a line for each receiver that still lacks some.
	Backlog []string `json:"backlog,omitempty"`
}

// DeliverNotifications works as the courier until nothing is left that it could do.
func (a App) DeliverNotifications(ctx context.Context, log *slog.Logger) (d Deliveries, err error) {
	// Usually nobody reads a courier's warnings, so a repair is left for another command to report.
	a.Quiet = true
	err = a.WithStore(ctx, nil, func(e *engine.Engine) (err error) {
		dirs, _ := a.Dirs() // The engine was opened from them.
		if d.Delivered, err = notify.Deliver(ctx, e, dirs, log); err != nil {
			return err
		}
		outbox, err := notify.Open(e, dirs)
		if outbox != nil {
			d.Backlog, err = outbox.Backlog(ctx)
		}
		return err
	})
	return d, err
}
