package link

import (
	"context"
	"iter"
	"slices"
)

const (
	firstWindow = 64
	// fullWindow is the yield at which a window stops growing.
	fullWindow = 1024
)

// Backward yields the messages that match filter, from the last to the first,
// and then any that were stored meanwhile. An error ends it.
//
// Without data, the messages have only their subjects and sequences.
//
// JetStream reads only forwards, so this reads windows of sequences, each
// before the last and wider than it.
func (l *Link) Backward(ctx context.Context, stream, filter string, data bool) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		state, err := l.State(ctx, stream, "")
		if err != nil {
			yield(Message{}, err)
			return
		}
		window := func(after, last uint64) (found int, proceed bool) {
			messages, err := l.between(ctx, stream, filter, after, last, data)
			if err != nil {
				yield(Message{}, err)
				return 0, false
			}
			for _, m := range slices.Backward(messages) {
				if !yield(m, nil) {
					return 0, false
				}
			}
			return len(messages), true
		}
		for last, width := state.Last, uint64(firstWindow); last >= max(state.First, 1); {
			after := last - min(width, last)
			found, proceed := window(after, last)
			if !proceed {
				return
			}
			if last = after; found < fullWindow {
				width *= 4
			}
		}
		window(state.Last, ^uint64(0))
	}
}

func (l *Link) between(ctx context.Context, stream, filter string, after, last uint64, data bool) ([]Message, error) {
	var found []Message
	// Pages start small, because the server cannot be told where to stop.
	for limit := uint64(firstWindow); after < last; limit = min(2*limit, fullWindow) {
		page, more, err := l.page(ctx, stream, filter, after+1, int(min(limit, last-after)))
		if err != nil {
			return nil, err
		}
		for _, m := range page {
			if !data {
				m.Data = nil
			}
			if after = m.Seq; after <= last {
				found = append(found, m)
			}
		}
		if !more {
			break
		}
	}
	return found, nil
}
