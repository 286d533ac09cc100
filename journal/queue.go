package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

const (
	maxWorkBytes = 512 << 10
	// pullLife is how long the server keeps a request for work. A waiting
	// consumer then renews it, which also shows the server that it is in use.
	pullLife = 30 * time.Second
	// pullPulse is how often the server shows that it still has a request. One
	// that dies with a cluster's leader is not refused, only never answered.
	pullPulse = 2 * time.Second
)

var pullRequest = fmt.Appendf(nil, `{"batch":1,"expires":%d,"idle_heartbeat":%d}`, pullLife, pullPulse)

// Enqueue offers a body of under 512 KiB to the queue's consumers, replacing
// any that waits under the same key. It waits for no answer: queues are hints,
// kept in memory for ten minutes and lost with the host.
func (j *Journal) Enqueue(ctx context.Context, queue, key string, body []byte) error {
	if len(body) >= maxWorkBytes {
		return fmt.Errorf("enqueue %s: %d bytes is over the limit of %d", key, len(body), maxWorkBytes-1)
	}
	return j.link.Do(ctx, func(_ context.Context, conn *nats.Conn) error {
		return conn.Publish(layout.Work(queue, key), body)
	})
}

// Queued counts the messages that wait in each queue that has any, up to
// 100,000 in all. A name that cannot stand in a subject is given as its hash.
func (j *Journal) Queued(ctx context.Context) (map[string]int, error) {
	state, err := j.link.State(ctx, layout.Queue, ">")
	depths := map[string]int{}
	for subject := range state.Subjects {
		depths[layout.QueueIn(subject)]++
	}
	return depths, err
}

// Consumer takes messages from a queue, in competition with its other
// consumers. It takes none ahead of a call to Next.
type Consumer struct {
	link  *link.Link
	queue string
}

// Consume joins a queue.
func (j *Journal) Consume(ctx context.Context, queue string) (*Consumer, error) {
	c := &Consumer{link: j.link, queue: queue}
	if err := j.link.Do(ctx, c.register); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Consumer) register(ctx context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	_, err = js.CreateOrUpdateConsumer(ctx, layout.Queue, jetstream.ConsumerConfig{
		Durable:       layout.Token(c.queue),
		FilterSubject: layout.WorkIn(c.queue),
		// This is how soon a message that went to a vanishing caller is offered again.
		AckWait:           time.Second,
		MaxAckPending:     -1,
		MaxWaiting:        1 << 16,
		InactiveThreshold: 2 * pullLife,
		MemoryStorage:     true,
	})
	return err
}

// Next waits for a message and removes it from the queue. It may be called concurrently.
func (c *Consumer) Next(ctx context.Context) ([]byte, error) {
	for {
		m, err := c.pull(ctx)
		if err == nil && m.Header.Get("Status") == "" {
			_ = m.Ack() // If this is lost the message comes again, as any hint may.
			return m.Data, nil
		}
		// The request expired, or the host or the queue has gone.
		if err := c.link.Do(ctx, c.register); err != nil {
			return nil, err
		}
	}
}

func (c *Consumer) pull(ctx context.Context) (*nats.Msg, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	sub, err := link.RequestMany(c.link.Current(), "$JS.API.CONSUMER.MSG.NEXT."+layout.Queue+"."+layout.Token(c.queue), pullRequest)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	for {
		wait, cancel := context.WithTimeout(ctx, 2*pullPulse)
		m, err := sub.NextMsgWithContext(wait)
		cancel()
		if err != nil || m.Header.Get("Status") != "100" {
			return m, err
		}
	}
}
