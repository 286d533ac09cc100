package retention

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"akm/engine"
	"akm/engine/view"
	"akm/journal"
	"akm/resolver/config"
)

const (
	// The table has a row for each machine, since each has its own task logs.
	passTable, passGroup = "retention", "machines"
	// interval is the time between passes, unless the retention is shorter.
	interval = time.Hour
)

// Pass is one application of journal.retention.
type Pass struct {
	At        time.Time     `json:"at"`
	Retention time.Duration `json:"retentionNs"`
	// Error is why it failed. It is empty for one that is under way.
	Error string `json:"error,omitempty"`
	// seq is that of the row it was read from.
	seq uint64
}

func (last Pass) due(retention time.Duration, now time.Time) bool {
	// A pass in the future means that the clock was wrong.
	return last.Retention != retention || now.Sub(last.At).Abs() >= min(interval, retention)
}

// Last returns this machine's latest pass, or the zero Pass.
func Last(ctx context.Context, j *journal.Journal) (last Pass, err error) {
	row, err := j.Table(passTable).Get(ctx, passGroup, machine())
	_ = json.Unmarshal(row.Data, &last) // A row that is missing or unreadable makes a pass due.
	last.seq = row.Seq
	return last, err
}

// Due reports whether Apply has anything to do. It reads one row at most.
func Due(ctx context.Context, j *journal.Journal, cfg *config.Config) (bool, error) {
	if cfg.Journal.Retention == 0 {
		return false, nil
	}
	last, err := Last(ctx, j)
	return err == nil && last.due(cfg.Journal.Retention, time.Now()), err
}

// Apply prunes what is older than journal.retention, if that is set and a pass
// is due or forced. If several processes find one due, only one prunes.
func Apply(ctx context.Context, e *engine.Engine, cfg *config.Config, force bool) ([]view.Run, error) {
	if cfg.Journal.Retention == 0 {
		return nil, nil
	}
	last, err := Last(ctx, e.Journal())
	pass := Pass{At: time.Now(), Retention: cfg.Journal.Retention}
	if err != nil || !force && !last.due(pass.Retention, pass.At) {
		return nil, err
	}
	seq, err := write(ctx, e.Journal(), last.seq, pass)
	if errors.Is(err, journal.ErrFenced) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	runs, err := Prune(ctx, e, cfg.Dirs, pass.At.Add(-pass.Retention), false)
	if err != nil && ctx.Err() == nil {
		pass.Error = fmt.Sprintf("%.4000s", err)
		_, _ = write(ctx, e.Journal(), seq, pass) // The caller has the error all the same.
	}
	return runs, err
}

func write(ctx context.Context, j *journal.Journal, after uint64, pass Pass) (seq uint64, err error) {
	data, _ := json.Marshal(pass) // Its time is the present, which always encodes.
	row, err := j.Table(passTable).Put(ctx, passGroup, machine(), after, data)
	return row.Seq, err
}

func machine() string {
	name, _ := os.Hostname() // Machines without a name share a row.
	return name
}
