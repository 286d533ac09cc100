package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/encoding/json"

	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

const (
	// version is that of the messages. Peers must agree on it.
	version = 2
	// oldestStored is the first version of the reports that an inbox may hold.
	oldestStored = 1
	// maxBody keeps a message well under the journal's limit.
	maxBody = 400 << 10
	// patience is how long a peer has to answer. A timeout does not show that the peer is dead, so
	// every caller has a safe fallback.
	patience = 5 * time.Second
)

// envelope holds a message, or the hash of the blob that does.
type envelope[T any] struct {
	Version int    `json:"version"`
	Message *T     `json:"message,omitempty"`
	Blob    string `json:"blob,omitempty"`
}

// Encode packs a message about a run, of any size.
func Encode[T any](ctx context.Context, j *journal.Journal, run string, message T) ([]byte, error) {
	data, err := ir.Encode(envelope[T]{Version: version, Message: &message})
	if err != nil || len(data) <= maxBody {
		return data, err
	}
	hash, err := j.PutBlob(ctx, run, data)
	if err != nil {
		return nil, err
	}
	return ir.Encode(envelope[T]{Version: version, Blob: hash})
}

// Decode unpacks what Encode made. Its library is quicker than the standard one,
// but could not encode, since it does not know omitzero.
func Decode[T any](ctx context.Context, j *journal.Journal, run string, data []byte) (message T, err error) {
	return decode[T](ctx, j, run, data, version)
}

func decode[T any](ctx context.Context, j *journal.Journal, run string, data []byte, oldest int) (message T, err error) {
	e := envelope[T]{Message: &message}
	err = json.Unmarshal(data, &e)
	switch {
	case e.Version < oldest || e.Version > version:
		return message, diag.Errorf(diag.Incompatible, "another akm process speaks protocol %d, and this one %d", e.Version, version).
			WithHint("Let it finish, or use the akm that started it.")
	case err != nil:
		return message, fmt.Errorf("decoding a message: %w", err)
	case e.Blob == "":
		return message, nil
	}
	if data, err = j.Blob(ctx, run, e.Blob); err != nil {
		return message, err
	}
	return decode[T](ctx, j, run, data, oldest)
}

// Carrier takes messages to other processes: the journal does, to any, and a
// pipe to the one at its other end.
type Carrier interface {
	Call(ctx context.Context, address string, body []byte) ([]byte, error)
	Send(address string, body []byte) error
}

// AskDriver sends a message to the run's driver, once, and returns its reply.
func AskDriver(ctx context.Context, j *journal.Journal, by Carrier, run string, message ToDriver) (Reply, error) {
	reply, err := ask[Reply](ctx, j, by, run, RunAddress(run), message)
	if err != nil {
		return Reply{}, err
	}
	var terms *Terms
	for i := range reply.Work {
		if terms = cmp.Or(reply.Work[i].Terms, terms); terms == nil {
			return Reply{}, errors.New("the driver's first assignment has no terms")
		}
		reply.Work[i].Terms = terms
	}
	return reply, nil
}

// TellDriver sends a message that has no reply.
func TellDriver(ctx context.Context, j *journal.Journal, by Carrier, run string, message ToDriver) error {
	body, err := Encode(ctx, j, run, message)
	if err != nil {
		return err
	}
	return by.Send(RunAddress(run), body)
}

// AskWorker sends an inquiry, once, and returns the answer.
func AskWorker(ctx context.Context, j *journal.Journal, worker string, inquiry Inquiry) (Denial, error) {
	return ask[Denial](ctx, j, j, inquiry.Run, WorkerAddress(worker), inquiry)
}

func ask[R, M any](ctx context.Context, j *journal.Journal, by Carrier, run, address string, message M) (reply R, err error) {
	body, err := Encode(ctx, j, run, message)
	if err != nil {
		return reply, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if body, err = by.Call(waiting, address, body); err != nil {
		return reply, err
	}
	return Decode[R](ctx, j, run, body)
}

// Settle offers a report to the attempt's inbox and returns the one that is
// there afterwards: this one, unless another came first.
func Settle(ctx context.Context, j *journal.Journal, run string, attempt int, report Report) (Report, error) {
	body, err := Encode(ctx, j, run, report)
	if err != nil {
		return Report{}, err
	}
	if body, err = j.Settle(ctx, run, attempt, body); err != nil {
		return Report{}, err
	}
	return decode[Report](ctx, j, run, body, oldestStored)
}

// Inbox returns the report in an attempt's inbox, which is the zero one if there is none.
func Inbox(ctx context.Context, j *journal.Journal, run string, attempt int) (Report, error) {
	body, err := j.Outcome(ctx, run, attempt)
	if body == nil {
		return Report{}, err
	}
	return decode[Report](ctx, j, run, body, oldestStored)
}
