package driver

import (
	"context"
	"reflect"
	"slices"

	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/crashpoint"
	"akm/ir"
	"akm/journal"
)

// reply is owed once the record being gathered is durable.
type reply struct {
	send    func([]byte)
	refusal string
	late    []int
	work    []*machine.Attempt
	// wants is the queue from which worker takes more.
	wants  string
	worker machine.Process
}

// hear passes a message to the loop.
func (d *driver) hear(ctx context.Context, body []byte, send func([]byte)) {
	message, err := wire.Decode[wire.ToDriver](ctx, d.journal, d.run.ID, body)
	d.post(ctx, func() error {
		switch {
		case err != nil:
			d.owe(send).refusal = err.Error()
		case message.Claim != nil:
			return d.claim(send, message.Claim)
		case message.Sent != nil:
			return d.sent(*message.Sent)
		case message.Spent != nil:
			return d.spent(message.Spent)
		case message.Saved != nil:
			return d.saved(message.Saved.Attempt, &message.Saved.Conversation)
		case message.Delivery != nil:
			return d.receive(send, message.Delivery)
		case message.Stop != nil:
			d.owe(send)
			return d.requestStop(message.Stop.Cause)
		case message.Answer != nil:
			_, refusal := d.state.CheckAnswer(message.Answer.Step)
			return d.applyUnless(refusal, send, machine.Event{ApprovalAnswered: message.Answer})
		case message.Signal != nil:
			return d.signal(send, message.Signal)
		case message.Yield == d.self.ID:
			return journal.ErrFenced
		}
		return nil
	})
}

func (d *driver) owe(send func([]byte)) *reply {
	r := &reply{send: send}
	d.replies = append(d.replies, r)
	return r
}

func (d *driver) applyUnless(refusal error, send func([]byte), fact machine.Event) error {
	reply := d.owe(send)
	if refusal == nil {
		return d.apply(fact)
	}
	reply.refusal = refusal.Error()
	return nil
}

func (d *driver) signal(send func([]byte), signal *machine.SignalSent) error {
	if d.state.HasSignal(signal.ID) {
		d.owe(send)
		return nil
	}
	data, refusal := signal.Data.Load(d.blobs)
	if refusal == nil {
		refusal = d.state.CheckSignal(signal.Name, data)
	}
	return d.applyUnless(refusal, send, machine.Event{SignalSent: signal})
}

// claim grants an attempt at most once. What this driver knows nothing of, it
// leaves unanswered: it may have been replaced, and the message be its successor's.
func (d *driver) claim(send func([]byte), claim *wire.Claim) error {
	a := d.state.Open(claim.Attempt)
	switch {
	case claim.Attempt > len(d.state.Attempts), a != nil && d.queue(a) != claim.Queue:
		return nil
	case a == nil || a.Worker != nil || a.Stopped:
		d.owe(send)
		return nil
	}
	return d.grant(d.owe(send), a, claim.Worker)
}

func (d *driver) grant(r *reply, a *machine.Attempt, worker machine.Process) error {
	r.work = append(r.work, a)
	return d.apply(d.state.Claim(a.Number, worker))
}

func (d *driver) sent(sent machine.AttemptSent) error {
	if a := d.state.Open(sent.Attempt); a == nil || a.Worker == nil || a.Sent.Equal(sent.Sent) || sent.Sent.IsZero() {
		return nil
	}
	return d.apply(machine.Event{AttemptSent: &sent})
}

func (d *driver) spent(spent *machine.AttemptSpent) error {
	if a := d.state.Open(spent.Attempt); a == nil || a.Worker == nil {
		return nil
	}
	return d.apply(machine.Event{AttemptSpent: spent})
}

func (d *driver) saved(attempt int, c *ir.Conversation) error {
	if a := d.state.Open(attempt); a == nil || a.Worker == nil || c == nil || reflect.DeepEqual(a.Conversation, c) {
		return nil
	}
	return d.apply(machine.Event{ConversationSaved: &machine.ConversationSaved{Attempt: attempt, Conversation: *c}})
}

// receive acknowledges only what this driver's own records hold.
func (d *driver) receive(send func([]byte), delivery *wire.Delivery) error {
	if slices.ContainsFunc(delivery.Reports, func(report wire.Report) bool {
		ended := report.Ended
		return ended == nil || ended.Attempt < 1 || ended.Attempt > len(d.state.Attempts) || d.state.Attempts[ended.Attempt-1].Worker == nil
	}) {
		return nil
	}
	r := d.owe(send)
	for _, report := range delivery.Reports {
		a := d.state.Attempts[report.Ended.Attempt-1]
		r.wants, r.worker = delivery.Wants, *a.Worker
		if d.state.Open(a.Number) == nil && a.Ended == nil {
			r.late = append(r.late, a.Number)
		}
		if err := d.close(a.Number, report); err != nil {
			return err
		}
	}
	return nil
}

// close journals how an attempt closed, unless that is already known.
func (d *driver) close(attempt int, report wire.Report) error {
	if d.state.Open(attempt) == nil {
		return nil
	}
	if err := d.sent(machine.AttemptSent{Attempt: attempt, Sent: report.Sent}); err != nil {
		return err
	}
	if err := d.saved(attempt, report.Conversation); err != nil {
		return err
	}
	return d.apply(machine.Event{AttemptEnded: report.Ended, AttemptLost: report.Lost})
}

func (d *driver) respond(ctx context.Context) error {
	for _, r := range d.replies {
		work, err := d.assignments(r.work)
		if err != nil {
			return err
		}
		body, err := wire.Encode(ctx, d.journal, d.run.ID, wire.Reply{Refusal: r.refusal, Late: r.late, Work: work})
		if err != nil {
			return err
		}
		r.send(body)
		crashpoint.At("driver.replied")
	}
	return nil
}
