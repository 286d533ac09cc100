package engine

import (
	"context"

	"akm/journal"
)

func slotKey(scope, ref string) string { return "workflow\x00" + scope + "\x00" + ref }

// slotBid is a start that wants a slot, whoever has it.
type slotBid struct {
	run string
	err error
}

// seizeSlot returns journal.ErrFenced if it should be tried again. Of the starts
// that wait for one slot only the last is written, as it would replace the others.
func (e *Engine) seizeSlot(ctx context.Context, key, run string) error {
	own := &slotBid{run: run}
	e.slotBids.Do(key, own, func(bids []*slotBid) {
		slot, err := e.journal.Slot(ctx, key)
		if err == nil {
			err = e.journal.TakeSlot(ctx, key, slot, bids[len(bids)-1].run)
		}
		shared := err
		if err != nil && ctx.Err() != nil {
			// Only this start was cancelled.
			shared = journal.ErrFenced
		}
		for _, bid := range bids {
			bid.err = shared
		}
		own.err = err
	})
	return own.err
}
