package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"akm/internal/diag"
	"akm/internal/pack"
	"akm/journal/internal/layout"
)

func (s suite) RecordsComeBackByteForByteAtAnySize(t *testing.T) {
	run := NewID()
	var head Head
	var want []Record
	for _, size := range []int{0, maxInline - 300, maxInline, 3 << 20, 1} {
		r := Record{Run: run, Epoch: 7, Time: -5, Seed: math.MaxUint64, Events: []byte("[ \"<é>" + strings.Repeat("x", size) + "\",\n1.0 ]")}
		next := must(s.j.Append(t.Context(), head, r))
		r.Version, r.N, r.Prev = 1, head.Count+1, head.Hash
		equal(t, next.Hash, r.Hash())
		equal(t, must(s.j.Last(t.Context(), run)), next)
		head, want = next, append(want, r)
	}
	equal(t, reflect.DeepEqual(must(readRun(t, s.open(), run)), want), true)
}

func (s suite) ReadGoesOnFromAHeadAndStopsWithItsVisitor(t *testing.T) {
	run, last := writeRun(t, s.j, 5)
	enough := errors.New("enough")
	head, err := s.j.Read(t.Context(), run, Head{}, func(r Record, _ Head) error { return map[uint64]error{2: enough}[r.N] })
	wantError(t, err, enough)
	var rest []uint64
	for range 2 {
		head = must(s.j.Read(t.Context(), run, head, func(r Record, _ Head) error { rest = append(rest, r.N); return nil }))
	}
	equal(t, fmt.Sprint(rest), "[3 4 5]")
	equal(t, head, last)
}

func (s suite) AnUnknownRunIsNotFoundWhateverItsName(t *testing.T) {
	writeRun(t, s.j, 1)
	for _, run := range []string{NewID(), "", "*", ">", "a b\r\n", "a.b"} {
		wantError(t, errOf(readRun(t, s.j, run)), ErrNotFound)
		wantError(t, errOf(s.j.Entry(t.Context(), run)), ErrNotFound)
		equal(t, must(s.j.Last(t.Context(), run)), Head{})
	}
	equal(t, errOf(s.j.Append(t.Context(), Head{}, record(`a"b`, 1))) != nil, true)
}

func (s suite) OneOfManyWritersWinsEvenWithEqualRecords(t *testing.T) {
	run, head := writeRun(t, s.j, 1)
	var writers errgroup.Group
	var wins atomic.Int32
	for range 8 {
		j := s.open()
		writers.Go(func() error {
			_, err := j.Append(t.Context(), head, record(run, 2))
			if err == nil {
				wins.Add(1)
			} else if !errors.Is(err, ErrFenced) {
				return err
			}
			return nil
		})
	}
	check(t, writers.Wait())
	equal(t, wins.Load(), 1)
	equal(t, len(must(readRun(t, s.j, run))), 2)
}

func (s suite) EachAppendIsStoredOnceThroughCrashes(t *testing.T) {
	var writers errgroup.Group
	var appends atomic.Int64
	var done atomic.Bool
	for range 4 {
		j, run := s.open(), NewID()
		writers.Go(func() (err error) {
			var head Head
			for n := 1; err == nil && (n == 1 || !done.Load()); n++ {
				head, err = j.Append(t.Context(), head, record(run, n))
				appends.Add(1)
			}
			if err != nil {
				return err
			}
			if records, err := readRun(t, j, run); err != nil || uint64(len(records)) != head.Count {
				return errors.Join(err, fmt.Errorf("%d records stored, %d acknowledged", len(records), head.Count))
			}
			return nil
		})
	}
	for range 8 {
		goal := appends.Load() + 20
		eventually(t, "more appends", func() bool { return appends.Load() > goal })
		s.crash(s.j)
	}
	done.Store(true)
	check(t, writers.Wait())
}

func (s suite) ABrokenRunIsDamagedNeverUnfinished(t *testing.T) {
	next := func(run string, after Head) Record {
		r := record(run, 9)
		r.Version, r.N, r.Prev = 1, after.Count+1, after.Hash
		return r
	}
	for text, spoil := range map[string]func(*Record){
		"record 3 is missing": func(r *Record) { r.N++ },
		"does not follow":     func(r *Record) { r.Prev = hashOf(nil) },
		"cannot be read":      func(r *Record) { r.Run = "other" },
	} {
		run, head := writeRun(t, s.j, 2)
		r := next(run, head)
		spoil(&r)
		check(t, s.j.link.Put(t.Context(), layout.Record(run), r.encode(eventsKey, r.Events)))
		wantCode(t, errOf(readRun(t, s.j, run)), diag.JournalDamaged, text)

		run, head = writeRun(t, s.j, 2)
		r = next(run, head)
		spoil(&r)
		check(t, s.j.link.Put(t.Context(), layout.Record(run), r.pack(r.Hash(), false)))
		wantCode(t, errOf(readRun(t, s.j, run)), diag.JournalDamaged, strings.Replace(text, "cannot be read", "does not follow", 1))
	}

	run, head := writeRun(t, s.j, 2)
	check(t, s.j.link.Purge(t.Context(), layout.Records, layout.Record(run), 0))
	wantCode(t, errOf(readRun(t, s.j, run)), diag.JournalDamaged, "only 0 of its 2")
	wantCode(t, errOf(s.j.Append(t.Context(), head, record(run, 3))), diag.JournalDamaged, "is gone")
	head = must(s.j.Append(t.Context(), Head{}, record(run, 1)))
	must(s.j.Append(t.Context(), head, record(run, 99)))
	wantCode(t, errOf(readRun(t, s.j, run)), diag.JournalDamaged, "not the one that the index names")
}

func (s suite) ANewerRecordFormatIsRefused(t *testing.T) {
	run, _ := writeRun(t, s.j, 1)
	check(t, s.j.link.Put(t.Context(), layout.Record(run), []byte(`{"v":3,"anything":1}`)))
	wantCode(t, errOf(readRun(t, s.j, run)), diag.Incompatible, "format 3")
}

func (s suite) AWatcherHearsOfRecordsChunksAndReconnections(t *testing.T) {
	run, watcher := NewID(), s.open()
	changed, stop, err := watcher.Watch(run)
	check(t, err)
	defer stop()
	s.learn(t, watcher)
	head := must(s.j.Append(t.Context(), Head{}, record(run, 1)))
	receive(t, changed)
	equal(t, must(watcher.Last(t.Context(), run)), head)
	s.crash(watcher)
	receive(t, changed)
	must(watcher.Info(t.Context()))
	check(t, s.j.AppendLog(t.Context(), run, Chunk{Data: []byte("x")}))
	receive(t, changed)
}

func (s suite) ASlotHasOneTaker(t *testing.T) {
	const key = "/my project/*.> workflows/é"
	equal(t, must(s.j.Slot(t.Context(), key)), Slot{})
	check(t, s.j.TakeSlot(t.Context(), key, Slot{}, "first"))
	wantError(t, s.j.TakeSlot(t.Context(), key, Slot{}, "rival"), ErrFenced)
	s.crash(s.j)
	slot := must(s.j.Slot(t.Context(), key))
	equal(t, slot.Run, "first")
	check(t, s.j.TakeSlot(t.Context(), key, slot, "second"))
	wantError(t, s.j.TakeSlot(t.Context(), key, slot, "rival"), ErrFenced)
	equal(t, must(s.j.Slot(t.Context(), key+" ")), Slot{})
}

func (s suite) TheFirstOutcomeOfAnAttemptStands(t *testing.T) {
	run, bodies := NewID(), []string{"done", "", strings.Repeat("x", 2<<20)}
	for attempt, body := range bodies {
		equal(t, string(must(s.j.Settle(t.Context(), run, attempt, []byte(body)))), body)
	}
	s.crash(s.j)
	for attempt, body := range bodies {
		equal(t, string(must(s.j.Settle(t.Context(), run, attempt, []byte("lost")))), body)
	}
}

func (s suite) BlobsAreWrittenOnceAndChecked(t *testing.T) {
	run := NewID()
	var puts errgroup.Group
	for _, size := range []int{0, 1, blobPartBytes, blobPartBytes + 1, 3 << 20, 3 << 20} {
		puts.Go(func() error {
			data := noise(size)
			hash, err := s.j.PutBlob(t.Context(), run, data)
			if err == nil && !bytes.Equal(must(s.j.Blob(t.Context(), run, hash)), data) {
				err = fmt.Errorf("a blob of %d bytes changed", size)
			}
			return err
		})
	}
	check(t, puts.Wait())
	equal(t, must(s.j.Info(t.Context())).BlobBytes < 5<<20, true)

	hash := hashOf([]byte("0"))
	wantError(t, errOf(s.j.Blob(t.Context(), NewID(), hash)), ErrNotFound)
	// Each bad part is the first on its subject, since a replica may still serve an older one.
	run = NewID()
	check(t, s.j.link.Put(t.Context(), layout.BlobPart(run, hash, 0), []byte("\x00\x00\x00\x01X")))
	wantCode(t, errOf(s.j.Blob(t.Context(), run, hash)), diag.JournalDamaged, "does not match")
	run = NewID()
	check(t, s.j.link.Put(t.Context(), layout.BlobPart(run, hash, 0), []byte("\x00\x00\x00\x02X")))
	wantCode(t, errOf(s.j.Blob(t.Context(), run, hash)), diag.JournalDamaged, "part 2")
}

func (s suite) ALogIsFollowedByCursorWithoutRepeats(t *testing.T) {
	run := NewID()
	for _, c := range []Chunk{{N: 1, Data: []byte("a\n\xff")}, {N: 1, Data: []byte("a\n\xff")}, {Attempt: 1, N: 1, Data: []byte("b")}} {
		check(t, s.j.AppendLog(t.Context(), run, c))
	}
	text, cursor := readLog(t, s.j, run, 0)
	equal(t, text, "a\n\xffb")
	for n := range 12 {
		check(t, s.j.AppendLog(t.Context(), run, Chunk{N: 2 + n, Data: make([]byte, maxChunkBytes)}))
	}
	text, cursor = readLog(t, s.j, run, cursor)
	equal(t, len(text), 12*maxChunkBytes)
	text, end := readLog(t, s.j, run, cursor)
	equal(t, text, "")
	equal(t, end, cursor)
	equal(t, s.j.AppendLog(t.Context(), run, Chunk{Data: make([]byte, maxChunkBytes+1)}) != nil, true)
}

func (s suite) PruneRemovesOneRunAndFencesItsWriter(t *testing.T) {
	ctx := t.Context()
	fill := func() (string, Head) {
		run, head := writeRun(t, s.j, 3)
		must(s.j.PutBlob(ctx, run, []byte("blob")))
		must(s.j.Settle(ctx, run, 1, []byte("done")))
		check(t, s.j.AppendLog(ctx, run, Chunk{Data: []byte("log")}))
		return run, head
	}
	run, stale := fill()
	head := must(s.j.Append(ctx, stale, record(run, 4)))
	kept, _ := fill()
	wantError(t, s.j.Prune(ctx, run, stale), ErrFenced)
	equal(t, len(must(readRun(t, s.j, run))), 4)

	check(t, s.j.Prune(ctx, run, head))
	check(t, s.j.Prune(ctx, run, Head{}))
	text, _ := readLog(t, s.j, run, 0)
	equal(t, text, "")
	s.crash(s.j)
	wantError(t, errOf(readRun(t, s.j, run)), ErrPruned)
	wantError(t, errOf(s.j.Last(ctx, run)), ErrNotFound)
	wantError(t, errOf(s.j.Blob(ctx, run, hashOf([]byte("blob")))), ErrPruned)
	equal(t, diag.CodeOf(errOf(s.j.Last(ctx, run))), diag.RunNotFound)
	wantError(t, errOf(s.j.Append(ctx, head, record(run, 5))), ErrFenced)
	wantError(t, errOf(s.j.Append(ctx, Head{}, record(run, 1))), ErrFenced)
	equal(t, string(must(s.j.Settle(ctx, run, 1, []byte("new")))), "new")
	equal(t, must(s.j.Info(ctx)).Records, 4)
	equal(t, fmt.Sprint(listRuns(t, s.j, Filter{})), "["+kept+"]")
	equal(t, string(must(s.j.Blob(ctx, kept, hashOf([]byte("blob"))))), "blob")
	equal(t, string(must(s.j.Settle(ctx, kept, 1, nil))), "done")
}

func (s suite) CallsEndWithTheirContextOrTheJournal(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, errOf(s.j.Append(ctx, Head{}, record("run", 1))), context.Canceled)
	check(t, s.j.Close())
	equal(t, errOf(s.j.Last(t.Context(), "run")).Error(), "the journal is closed")
}

func TestAStoredRecordIsFixedJSON(t *testing.T) {
	r := Record{Version: 1, Run: "R", N: 2, Epoch: 3, Time: 4, Seed: 5, Prev: "ab", Events: []byte(`[{"a":1}]`)}
	const want = `{"v":1,"run":"R","n":2,"epoch":3,"time":4,"seed":5,"prev":"ab","events":[{"a":1}]}`
	equal(t, string(r.encode(eventsKey, r.Events)), want)
	equal(t, string(must(json.Marshal(r))), want)
	for cut := range strings.Index(want, "[") {
		wantCode(t, errOf(decodeRecord("R", []byte(want[:cut]))), diag.JournalDamaged, "cannot be read")
	}
}

func TestAPackedRecordThatIsCutOrChangedIsNeverTakenForSound(t *testing.T) {
	r := Record{Version: 1, Run: "R", N: 2, Epoch: 3, Time: 4, Seed: 5, Prev: "ab", Events: []byte(`[{"a":1}]`)}
	isSound := func(message []byte) bool {
		s, err := decodeRecord("R", message)
		if err != nil || s.packed == nil || s.unpack("ab") != nil || s.Prev != "ab" {
			return false
		}
		equal(t, string(s.encode(eventsKey, s.Events)), string(r.encode(eventsKey, r.Events)))
		return true
	}
	message := r.pack(r.Hash(), false)
	equal(t, isSound(message), true)
	for i := range len(message) - 2 { // The last bytes have bits that are never read.
		changed := bytes.Clone(message)
		changed[i] ^= 1
		equal(t, isSound(message[:i]), false)
		// Two codes may stand for the same text.
		equal(t, isSound(changed) && i < bytes.Index(message, []byte(pack.Mark)), false)
	}
}
