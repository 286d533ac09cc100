package worker

import (
	"context"
	"errors"
	"slices"

	"akm/engine/internal/wire"
)

// maxDelivery keeps the reports of one message from spilling into a blob.
const maxDelivery = 200 << 10

// parcel is a report on its way to the driver, and then the answer to it.
type parcel struct {
	report wire.Report
	// err means that the report may not be in the journal.
	err  error
	late bool
	work []wire.Assignment
}

func (p *parcel) size() int {
	const fixed = 512
	ended := p.report.Ended
	return fixed*(1+len(ended.Notices)) + len(p.report.Sent.JSON) + len(ended.Output.JSON) + len(ended.Detail) + len(ended.Stderr)
}

// deliver sends a report to the run's driver, in one message with those that
// became ready while the driver was recording the ones before.
func (w *worker) deliver(ctx context.Context, run string, report wire.Report) *parcel {
	own := &parcel{report: report}
	w.deliveries.Do(run, own, func(parcels []*parcel) {
		var err error
		for len(parcels) > 0 && err == nil {
			n := 1
			for size := parcels[0].size(); n < len(parcels) && size+parcels[n].size() <= maxDelivery; n++ {
				size += parcels[n].size()
			}
			if err = w.send(ctx, run, parcels[:n]); err == nil {
				parcels = parcels[n:]
			}
		}
		for _, p := range parcels {
			p.err = err
		}
	})
	return own
}

func (w *worker) send(ctx context.Context, run string, parcels []*parcel) error {
	delivery := wire.Delivery{Reports: make([]wire.Report, len(parcels))}
	for i, p := range parcels {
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
	// The work is dealt out, so that each goroutine goes on with some.
	for i, p := range parcels {
		p.late = slices.Contains(reply.Late, p.report.Ended.Attempt)
		p.work = reply.Work[i*len(reply.Work)/len(parcels) : (i+1)*len(reply.Work)/len(parcels)]
	}
	return nil
}
