package execute

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"akm/engine/internal/transcript"
	"akm/ir"
	"akm/lowering"
)

const (
	// keeperPause is the least time between two looks at a transcript.
	keeperPause = 20 * time.Millisecond
	// keeperPatience is the most, since a harness may write a turn after it has printed it.
	keeperPatience = 200 * time.Millisecond
)

// keeper follows an agent's transcript while the agent works. It syncs each turn, which no
// harness does, and then reports the conversation. The methods of a nil keeper do nothing.
type keeper struct {
	attempt *attempt
	opening lowering.Opening
	store   lowering.Store

	woken, closing chan struct{}
	running        sync.WaitGroup

	// The harness's own id, and its count of new replies, are guarded by mu.
	mu      sync.Mutex
	id      string
	replies int

	// conversation is as it was last reported. It and the rest belong to the goroutine.
	conversation ir.Conversation
	// earlier is how many replies the conversation had at the start.
	earlier int
	// tally has counted the history first, and been reset, so that it counts only what is new.
	tally  *lowering.Tally
	file   string
	offset int64
	named  bool
	err    error
}

// newKeeper returns nil for an engine whose conversations cannot be taken up. From may be nil.
func (a *attempt) newKeeper(from *history, bound variables) (k *keeper, err error) {
	engine := *a.Request.Engine
	if !lowering.Converses(engine) {
		return nil, nil
	}
	k = &keeper{
		attempt: a, store: lowering.StoreOf(engine.Platform), conversation: a.conversation("", bound),
		woken: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	if !k.store.Database {
		k.tally = k.store.NewTally()
	}
	if from == nil {
		k.opening, err = transcript.Opening(engine.Platform, nil, "")
		k.id = k.opening.NewID
		return k, err
	}
	if from.file != "" {
		if k.offset, err = transcript.Read(from.file, 0, k.tally); err != nil {
			return nil, fmt.Errorf("reading the transcript: %w", err)
		}
		k.tally.Replies, k.tally.Usage = 0, ir.Usage{}
	}
	k.conversation.From, k.conversation.Inherited, k.earlier = from.ID, from.Inherited, from.Replies
	if !from.branch {
		k.opening, k.id, k.file = lowering.Opening{From: &from.Conversation, Transcript: from.file}, from.ID, from.file
		return k, nil
	}
	if k.offset = 0; k.store.Linked {
		k.earlier = 0
	}
	// Until it has a reply of its own, a branch is not known to have the prompt.
	k.conversation.Inherited = k.earlier
	k.opening, err = transcript.Opening(engine.Platform, &from.Conversation, from.file)
	k.id = k.opening.NewID
	return k, err
}

func (k *keeper) start() {
	if k == nil {
		return
	}
	k.look()
	k.running.Go(func() {
		for {
			select {
			case <-k.closing:
				return
			case <-k.woken:
			case <-time.After(keeperPatience):
			}
			k.look()
			select {
			case <-k.closing:
			case <-time.After(keeperPause):
			}
		}
	})
}

// hear takes in what the harness has told so far. It reports false if that is of another
// conversation than the one that it was to go on in.
func (k *keeper) hear(id string, replies int) bool {
	if k == nil {
		return true
	}
	if id != "" && k.opening.Continues() && id != k.opening.From.ID {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.replies = replies; id != "" {
		k.id = id
	}
	select {
	case k.woken <- struct{}{}:
	default:
	}
	return true
}

// look reports the id at once, and a count of replies only once they are on disk.
func (k *keeper) look() {
	k.mu.Lock()
	id, replies := k.id, k.replies
	k.mu.Unlock()
	if id == "" {
		return
	}
	if c := &k.conversation; c.ID != id {
		if c.ID, c.Replies, c.Bytes = id, 0, 0; k.opening.Continues() {
			c.Replies, c.Bytes = k.earlier, k.offset
		}
		k.report()
	}
	var files []string
	switch {
	case k.store.Database && replies > 0 && k.earlier+replies > k.conversation.Replies:
		files = transcript.Files(k.conversation)
	case !k.store.Database && k.read():
		replies, files = k.tally.Replies, []string{k.file}
	default:
		return
	}
	for _, file := range files {
		// A database's log comes and goes.
		if err := transcript.Sync(k.conversation.Store, file, !k.named || k.store.Database); err != nil && !errors.Is(err, fs.ErrNotExist) {
			k.err = err
			return
		}
	}
	if k.named = true; replies > 0 {
		k.conversation.Replies, k.conversation.Bytes, k.conversation.SavedAt = k.earlier+replies, k.offset, time.Now().UnixMilli()
		k.report()
	}
}

// read tallies the transcript's new lines, and reports whether there are any.
func (k *keeper) read() bool {
	if k.file == "" {
		if k.file = transcript.Find(k.conversation); k.file == "" {
			return false
		}
	}
	before, used := k.offset, tokens(k.tally.Usage)
	// What cannot be read is not counted, and is found lacking if it is ever needed.
	k.offset, _ = transcript.Read(k.file, k.offset, k.tally)
	if tokens(k.tally.Usage) > used {
		k.attempt.spend(k.tally.Usage)
	}
	return k.offset > before
}

func (k *keeper) report() {
	if saved := k.attempt.Saved; saved != nil {
		saved(k.conversation)
	}
}

// closeKeeper syncs the rest of the conversation, so that it is on disk before the result is.
func (a *attempt) closeKeeper() {
	k := a.keeper
	if k == nil {
		return
	}
	close(k.closing)
	k.running.Wait()
	if k.look(); k.tally != nil && tokens(k.tally.Usage) > tokens(a.streamed) {
		a.streamed = k.tally.Usage
	}
	if k.err != nil {
		a.warn("transcript-not-synced", "the conversation may not survive a power cut: %v", k.err)
	}
}
