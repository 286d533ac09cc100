package driver

import (
	"context"

	"akm/engine/internal/files"
	"akm/engine/internal/machine"
)

// startFilesJobs begins those of the run's jobs that this driver has not. The
// record that asks for them is durable.
func (d *driver) startFilesJobs(ctx context.Context) {
	for _, of := range d.state.FilesJobs() {
		if of.Number <= d.lastFilesJob {
			continue
		}
		job := files.NewJob(d.state, of)
		d.lastFilesJob = of.Number
		d.tasks.Go(func() {
			result := job.Do(ctx, d.Checkouts)
			if ctx.Err() == nil {
				job.Tidy(ctx, d.Checkouts, result)
			}
			// A job that the end of this driver cut short is the next one's.
			if ctx.Err() == nil {
				d.post(ctx, func() error { return d.apply(machine.Event{FilesSettled: result}) })
			}
		})
	}
}
