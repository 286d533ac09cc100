package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/sleep"
	"akm/ir"
)

// heartbeat keeps a proxy from closing a stream that has nothing to tell.
const heartbeat = 15 * time.Second

func (c *call) events() error {
	skipped := c.count(after)
	if text := c.request.Header.Get(lastEventID.Name); text != "" {
		n, err := strconv.ParseUint(text, 10, 31)
		if skipped = int(n); err != nil {
			return invalid("%s is not the number of an event", lastEventID.Name)
		}
	}
	return c.stream("", func(id string, out *eventStream) error {
		return c.api.App().Moments(c.ctx, id, skipped, c.flag(follow), func(m view.Moment) error {
			return out.send(fmt.Sprintf("id: %d\n", m.Event), m)
		})
	})
}

func (c *call) logs() error {
	query := engine.LogQuery{Step: c.text(ofStep), Follow: c.flag(follow), Readable: !c.flag(raw)}
	return c.stream(query.Step, func(id string, out *eventStream) error {
		_, err := c.api.App().Logs(c.ctx, id, query, func(entry app.LogEntry) error { return out.send("", entry) })
		return err
	})
}

// stream sends what produce does as server-sent events, and then the run as "end" or a
// failure as "error". A run or a step that is missing is an ordinary error.
func (c *call) stream(step string, produce func(id string, out *eventStream) error) error {
	id, err := c.api.Find(c.ctx, c.run())
	if err != nil {
		return err
	}
	read := func() (view.Run, error) {
		return app.OnReport(c.ctx, c.api.App(), id, func(report *view.Report) (view.Run, error) {
			if _, err := report.Select(step); err != nil {
				return view.Run{}, err
			}
			return report.Run(c.ctx)
		})
	}
	run, err := read()
	if err != nil {
		return err
	}
	out := c.openStream()
	defer out.close()
	if err = produce(id, out); err == nil {
		run, err = read()
	}
	// If these writes fail, the client has gone.
	if err == nil {
		_ = out.send("event: end\n", run)
	} else if c.ctx.Err() == nil {
		_ = out.send("event: error\n", app.FailureOf(err))
	}
	return nil
}

type eventStream struct {
	lock   sync.Mutex
	writer http.ResponseWriter
	close  func()
}

func (c *call) openStream() *eventStream {
	c.writer.Header().Set("Content-Type", "text/event-stream")
	// Without this, nginx holds the stream back.
	c.writer.Header().Set("X-Accel-Buffering", "no")
	ctx, stop := context.WithCancel(c.ctx)
	var beating sync.WaitGroup
	s := &eventStream{writer: c.writer, close: func() { stop(); beating.Wait() }}
	beating.Go(func() {
		for s.write(":\n\n") == nil {
			if !sleep.For(ctx, heartbeat) {
				return
			}
		}
	})
	return s
}

// send writes one message: whole lines of fields, and then its data.
func (s *eventStream) send(fields string, data any) error {
	line, err := ir.Encode(data)
	if err != nil {
		return err
	}
	return s.write(fields + "data: " + string(line) + "\n\n")
}

func (s *eventStream) write(text string) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	control := http.NewResponseController(s.writer)
	if err := control.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := fmt.Fprint(s.writer, text); err != nil {
		return err
	}
	return control.Flush()
}
