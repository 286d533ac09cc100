package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json"
)

// Message is a stored message. Its Seq is zero where there is none.
type Message struct {
	Subject string `json:"subject"`
	Seq     uint64 `json:"seq"`
	Data    []byte `json:"data"`
	// Time is when the server stored it. Only Last gives it.
	Time time.Time `json:"time"`
}

// State is a stream's extent.
type State struct {
	Messages     uint64 `json:"messages"`
	Bytes        uint64 `json:"bytes"`
	First        uint64 `json:"first_seq"`
	Last         uint64 `json:"last_seq"`
	SubjectCount uint64 `json:"num_subjects"`
	// Subjects counts the messages of each subject that was asked for.
	Subjects map[string]uint64 `json:"subjects"`
}

// reply has the fields of all the JetStream answers that are read here.
type reply struct {
	Error   *jetstream.APIError `json:"error"`
	Seq     uint64              `json:"seq"`
	Message Message             `json:"message"`
	State   State               `json:"state"`
	Now     time.Time           `json:"ts"`
	Cluster struct {
		LeaderSince time.Time `json:"leader_since"`
	} `json:"cluster"`
	// Total counts the subjects that match, of which State may have only a page.
	Total int `json:"total"`
}

const (
	wrongLastSequence = 10071
	// unknownLastSequence is a cluster's answer while a write to the subject is in flight.
	unknownLastSequence = 10164
)

func request(ctx context.Context, conn *nats.Conn, m *nats.Msg) (r reply, err error) {
	answer, err := conn.RequestMsgWithContext(ctx, m)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(answer.Data, &r); err != nil {
		return r, fmt.Errorf("read the server's answer: %w", err)
	}
	if r.Error != nil {
		return r, r.Error
	}
	return r, nil
}

// query has the fields of all the JetStream requests that are made here.
type query struct {
	Seq      uint64 `json:"seq,omitempty"`
	LastFor  string `json:"last_by_subj,omitempty"`
	NextFor  string `json:"next_by_subj,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
	Subjects string `json:"subjects_filter,omitempty"`
	Offset   int    `json:"offset,omitempty"`
	Filter   string `json:"filter,omitempty"`
}

func (q query) to(operation, stream string) *nats.Msg {
	body, _ := json.Marshal(q) // Strings and numbers always encode.
	return &nats.Msg{Subject: "$JS.API." + operation + "." + stream, Data: body}
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}

// Put stores a message. After a lost answer it may be stored twice.
func (l *Link) Put(ctx context.Context, subject string, data []byte) error {
	return l.Do(ctx, func(ctx context.Context, conn *nats.Conn) error {
		_, err := request(ctx, conn, &nats.Msg{Subject: subject, Data: data})
		return err
	})
}

// Swap stores data only if the subject's last message has sequence after, or
// there is none and after is zero. It returns the subject's last message, and
// whether this call stored it.
func (l *Link) Swap(ctx context.Context, stream, subject string, after uint64, data []byte) (last Message, won bool, err error) {
	m := &nats.Msg{Subject: subject, Data: data, Header: nats.Header{
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(after, 10)},
	}}
	// An equal message is ours only if an earlier try went unanswered. Otherwise another writer stored
	// the same bytes.
	unanswered := false
	err = l.Do(ctx, func(ctx context.Context, conn *nats.Conn) error {
		ack, refusal := l.publish(ctx, conn, stream, m)
		if refusal == nil {
			last, won = Message{Subject: subject, Seq: ack.Seq, Data: data}, true
			return nil
		}
		if !hasCode(refusal, wrongLastSequence) && !hasCode(refusal, unknownLastSequence) {
			unanswered = true
			return refusal
		}
		var err error
		if last, err = fromLeader(ctx, conn, stream, query{LastFor: subject}); err != nil {
			return err
		}
		if last.Seq == after {
			return refusal
		}
		won = unanswered && last.Seq > after && string(last.Data) == string(data)
		return nil
	})
	return last, won, err
}

// Last returns the last message that matches filter, as the stream's leader has it.
func (l *Link) Last(ctx context.Context, stream, filter string) (Message, error) {
	if err := l.prepare(ctx, stream, filter, 0); err != nil {
		return Message{}, err
	}
	return l.get(ctx, stream, query{LastFor: filter})
}

// get is fromLeader with retries.
func (l *Link) get(ctx context.Context, stream string, q query) (m Message, err error) {
	err = l.Do(ctx, func(ctx context.Context, conn *nats.Conn) (err error) {
		m, err = fromLeader(ctx, conn, stream, q)
		return err
	})
	return m, err
}

func fromLeader(ctx context.Context, conn *nats.Conn, stream string, q query) (Message, error) {
	r, err := request(ctx, conn, q.to("STREAM.MSG.GET", stream))
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return Message{}, nil
	}
	return r.Message, err
}

// State returns a stream's state, with the subjects that match filter unless it is empty.
func (l *Link) State(ctx context.Context, stream, filter string) (State, error) {
	r, err := l.ask(ctx, query{Subjects: filter}.to("STREAM.INFO", stream))
	return r.State, err
}

// Clock reads the clock that dates a stream's messages, and when by that clock
// the stream got its leader. That is zero if the stream has no replicas.
func (l *Link) Clock(ctx context.Context, stream string) (now, ledSince time.Time, err error) {
	r, err := l.ask(ctx, query{}.to("STREAM.INFO", stream))
	return r.Now, r.Cluster.LeaderSince, err
}

// Subjects counts the messages of every subject that matches filter.
func (l *Link) Subjects(ctx context.Context, stream, filter string) (map[string]uint64, error) {
	counts := map[string]uint64{}
	for offset := 0; ; {
		r, err := l.ask(ctx, query{Subjects: filter, Offset: offset}.to("STREAM.INFO", stream))
		maps.Copy(counts, r.State.Subjects)
		if offset += len(r.State.Subjects); err != nil || len(r.State.Subjects) == 0 || offset >= r.Total {
			return counts, err
		}
	}
}

// Purge removes the messages that match filter: those before a sequence, or all if that is zero.
func (l *Link) Purge(ctx context.Context, stream, filter string, before uint64) error {
	if err := l.prepare(ctx, stream, filter, 0); err != nil {
		return err
	}
	_, err := l.ask(ctx, query{Filter: filter, Seq: before}.to("STREAM.PURGE", stream))
	return err
}

func (l *Link) ask(ctx context.Context, m *nats.Msg) (r reply, err error) {
	err = l.Do(ctx, func(ctx context.Context, conn *nats.Conn) (err error) {
		r, err = request(ctx, conn, m)
		return err
	})
	return r, err
}

const (
	// pageBytes bounds what a reader holds, give or take one message.
	pageBytes = 2 << 20
	maxPage   = 2000
)

// page returns up to limit messages that match filter, from a sequence on, and
// whether more follow. It needs no consumer, so it costs one round trip, and
// on a cluster a second: only the leader knows that no more follow.
func (l *Link) page(ctx context.Context, stream, filter string, from uint64, limit int) (page []Message, more bool, err error) {
	page, more, err = l.directPage(ctx, stream, filter, from, limit)
	if err != nil || more || !l.server.Replicated {
		return page, more, err
	}
	if len(page) > 0 {
		from = page[len(page)-1].Seq + 1
	}
	next, err := l.get(ctx, stream, query{Seq: from, NextFor: filter})
	if next.Seq != 0 && len(page) < limit {
		page = append(page, next)
	}
	return page, next.Seq != 0, err
}

func (l *Link) directPage(ctx context.Context, stream, filter string, from uint64, limit int) (page []Message, more bool, err error) {
	if err := l.prepare(ctx, stream, filter, from); err != nil {
		return nil, false, err
	}
	ask := query{Seq: from, NextFor: filter, Batch: min(limit, maxPage), MaxBytes: pageBytes}.to("DIRECT.GET", stream)
	err = l.Do(ctx, func(ctx context.Context, conn *nats.Conn) error {
		page, more = page[:0], false
		sub, err := RequestMany(conn, ask.Subject, ask.Data)
		if err != nil {
			return err
		}
		defer func() { _ = sub.Unsubscribe() }()
		for {
			m, err := sub.NextMsgWithContext(ctx)
			if err != nil {
				return err
			}
			switch status := m.Header.Get("Status"); status {
			case "":
				seq, err := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
				if err != nil {
					return fmt.Errorf("read a message's sequence: %w", err)
				}
				page = append(page, Message{Subject: m.Header.Get(jetstream.SubjectHeader), Seq: seq, Data: m.Data})
			case "204":
				more = len(page) > 0 && m.Header.Get("Nats-Num-Pending") != "0"
				return nil
			case "404":
				return nil
			default:
				return fmt.Errorf("read %s: %s %s", stream, status, m.Header.Get("Description"))
			}
		}
	})
	return page, more, err
}

// Scan visits the messages that match filter and follow a sequence, in order.
func (l *Link) Scan(ctx context.Context, stream, filter string, after uint64, visit func(Message) error) error {
	for {
		page, more, err := l.page(ctx, stream, filter, after+1, maxPage)
		if err != nil {
			return err
		}
		for _, m := range page {
			if err := visit(m); err != nil {
				return err
			}
			after = m.Seq
		}
		if !more {
			return nil
		}
	}
}

// RequestMany sends a request whose answers arrive on a subscription of their own.
func RequestMany(conn *nats.Conn, subject string, body []byte) (*nats.Subscription, error) {
	sub, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	if err := conn.PublishRequest(subject, sub.Subject, body); err != nil {
		_ = sub.Unsubscribe()
		return nil, err
	}
	return sub, nil
}

// Only returns the message of a subject that is written once. It reads from any replica that has it,
// which avoids the base64 encoding of a read from the leader.
func (l *Link) Only(ctx context.Context, stream, subject string) (Message, error) {
	page, _, err := l.directPage(ctx, stream, subject, 1, 1)
	if err != nil {
		return Message{}, err
	}
	if len(page) == 0 {
		return l.Last(ctx, stream, subject)
	}
	return page[0], nil
}
