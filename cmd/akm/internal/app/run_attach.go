package app

import (
	"context"

	"akm/engine"
)

// Attach returns the command that opens a branch of a step's conversation, or of an attempt's if that is not zero.
func (a *App) Attach(ctx context.Context, name RunName, step string, attempt int) (engine.Attachment, error) {
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (engine.Attachment, error) {
		report, err := e.Inspect(ctx, id)
		if err != nil {
			return engine.Attachment{}, err
		}
		return engine.Attach(report, step, attempt)
	})
}
