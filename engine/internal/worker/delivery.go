package worker

import (
	"context"
	"errors"
	"slices"

	"akm/engine/internal/wire"
)

// maxDelivery keeps the reports of one message from spilling into a blob.
const maxDelivery = 200 << 10

// pendingReport is a report on its way to the driver, and then the answer to it.
type pendingReport struct {
	report wire.Report
	// err means that the report may not be in the journal.
	err  error
	late bool
	work []wire.Assignment
}

func (p *pendingReport) size() int {
	const fixed = 512
	ended := p.report.Ended
	return fixed*(1+len(ended.Notices)) + len(p.report.Sent.JSON) + len(ended.Output.JSON) + len(ended.Detail) + len(ended.Stderr)
}

// deliver sends a report to the run's driver, in one message with those that
// became ready while the driver was recording the ones before.
func (w *worker) deliver(ctx context.Context, run string, report wire.Report) *pendingReport {
	own := &pendingReport{report: report}
	w.deliveries.Do(run, own, func(pending []*pendingReport) {
		var err error
		for len(pending) > 0 && err == nil {
			n := 1
			for size := pending[0].size(); n < len(pending) && size+pending[n].size() <= maxDelivery; n++ {
				size += pending[n].size()
			}
			if err = w.send(ctx, run, pending[:n]); err == nil {
				pending = pending[n:]
			}
		}
		for _, p := range pending {
			p.err = err
		}
	})
	return own
}

func (w *worker) send(ctx context.Context, run string, pending []*pendingReport) error {
	delivery := wire.Delivery{Reports: make([]wire.Report, len(pending))}
	for i, p := range pending {
		delivery.Reports[i] = p.report
	}
	if w.Concurrency == 0 && w.taking.Err() == nil {
		// If the driver dies now, there is no reply to wait for.
		ctx, delivery.Wants = w.taking, w.Queue
	}
	reply, err := w.ask(ctx, run, wire.ToDriver{Delivery: &delivery})
	if err != nil {
		return err
	}
	// A driver that could not read the message has recorded none of it.
	if reply.Refusal != "" {
		return errors.New(reply.Refusal)
	}
	// The new work is divided evenly among the waiting goroutines.
	for i, p := range pending {
		p.late = slices.Contains(reply.Late, p.report.Ended.Attempt)
		p.work = reply.Work[i*len(reply.Work)/len(pending) : (i+1)*len(reply.Work)/len(pending)]
	}
	return nil
}
