package host

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"akm/internal/sleep"
	"akm/journal/internal/layout"
	"akm/journal/internal/receipt"
	"akm/journal/internal/salvage"
)

const (
	// ParityFolder is the directory, inside a store's, that holds its parity files.
	ParityFolder = "parity"
	protectEvery = 30 * time.Second
	// checkTurn is how long one Check may keep others waiting.
	checkTurn = 200 * time.Millisecond
)

func parityDir(dir string) string { return filepath.Join(dir, ParityFolder) }

// streams has the files of each stream on disk, by its name.
type streams map[string]*salvage.Stream

func streamsIn(dir string) streams {
	all := streams{}
	for _, name := range layout.OnDisk {
		all[name] = &salvage.Stream{
			Dir: filepath.Join(streamsDir(dir), name), ParityDir: filepath.Join(parityDir(dir), name), Aside: asideDir(dir),
			Whole: !slices.Contains(layout.Bulky, name),
		}
	}
	return all
}

// inventory is the blocks as a clean stop left them, each with its parity.
type inventory struct {
	Streams map[string]salvage.Inventory `json:"streams"`
}

// close follows the server's shutdown. Unless it fails, the next host need check
// only the recent blocks and those that have changed since.
func (all streams) close(dir string) error {
	runs, _ := Pruned(dir)
	pruned := map[string]bool{}
	for _, run := range runs {
		pruned[run] = true
	}
	left := inventory{Streams: map[string]salvage.Inventory{}}
	var faults error
	// The records come first, and show which of the runs are really pruned.
	for _, name := range layout.OnDisk {
		blocks, err := all[name].Close(pruned)
		if left.Streams[name] = blocks; err != nil {
			faults, pruned = errors.Join(faults, err), nil
		}
	}
	if err := errors.Join(faults, copyFormat(dir)); err != nil {
		return err
	}
	data, err := json.Marshal(left)
	if err != nil {
		return err
	}
	receipt.In(dir).Put(inventoryReceipt, data)
	return forgetPruned(dir, runs)
}

// protectSealed gives parity to the blocks that fill up while the host runs.
func (h *host) protectSealed(ctx context.Context) {
	for sleep.For(ctx, protectEvery) {
		for name, stream := range h.streams {
			if err := stream.ProtectFull(ctx); errors.Is(err, salvage.ErrDamaged) {
				h.stopToRecheck()
			} else if err != nil {
				h.log.Errorf("Write the parity of %s: %v", name, err)
			}
		}
	}
}

// Check asks the host to check the blocks that a reader is about to need.
type Check struct {
	Stream string `json:"stream"`
	// Run is the token of the run that is read, or empty for all.
	Run string `json:"run,omitempty"`
	// From is the first sequence that is read.
	From uint64 `json:"from,omitempty"`
	// Since is the time after which a block's last check still counts.
	Since time.Time `json:"since"`
}

// Verdict answers a Check.
type Verdict string

// The verdicts.
const (
	// Sound means that the reader's blocks are sound, and AllSound that the whole stream's are.
	Sound    Verdict = "sound"
	AllSound Verdict = "all-sound"
	// Unfinished means that the Check is to be sent again.
	Unfinished Verdict = "unfinished"
	// Stopping means that the host exits, so that the next can repair a block.
	Stopping Verdict = "stopping"
)

func (h *host) answerCheck(m *nats.Msg) {
	var c Check
	if json.Unmarshal(m.Data, &c) != nil || h.streams[c.Stream] == nil {
		return
	}
	verdict, err := h.check(c, m.Reply != "")
	if errors.Is(err, fs.ErrClosed) {
		return
	}
	if err != nil {
		// The host also stops for a block that cannot be read, and the next one reports why.
		h.log.Errorf("Stopping to check every block, after a check of %s: %v", c.Stream, err)
		verdict = Stopping
		defer h.stopToRecheck()
	}
	_ = m.Respond([]byte(verdict)) // The client may be gone, or want no answer.
}

// check goes on to the end if no client is there to ask again.
func (h *host) check(c Check, inTurns bool) (Verdict, error) {
	stream, began := h.streams[c.Stream], time.Now()
	due, none, err := stream.Due(c.Run, c.From, c.Since)
	if err != nil || none {
		return AllSound, err
	}
	for i, number := range due {
		if inTurns && i > 0 && time.Since(began) > checkTurn {
			return Unfinished, nil
		}
		repaired, err := stream.Check(number)
		if err != nil {
			return Stopping, err
		}
		if repaired != "" {
			h.noteRepair(repaired)
		}
	}
	return Sound, nil
}
