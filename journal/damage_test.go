package journal

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"akm/internal/diag"
	"akm/journal/internal/layout"
)

func (e embedded) file(stream string, name ...string) string {
	return filepath.Join(e.dir, "jetstream", "$G", "streams", stream, filepath.Join(name...))
}

func edit(t *testing.T, path string, change func([]byte) []byte) []byte {
	t.Helper()
	content := change(must(os.ReadFile(path)))
	check(t, os.WriteFile(path, content, 0o600))
	return content
}

func TestWithoutParityAFlippedBitCostsOnlyTheRunThatItHits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for try := range 24 {
		e := newEmbedded(t)
		j, block := e.open(), e.file(layout.Records, "msgs", "1.blk")
		before, _ := writeRun(t, j, 2)
		from := must(os.Stat(block)).Size()
		hit, _ := writeRun(t, j, 2)
		span := must(os.Stat(block)).Size() - from
		after, head := writeRun(t, j, 2)
		[]func(*Journal){e.stop, e.abandon}[try%2](j)
		e.removeParity()
		// Half of the tries aim at the lengths and the subject.
		at := from + random.Int64N([]int64{span, 64}[try/2%2])
		found := edit(t, block, func(b []byte) []byte { b[at] ^= 1 << random.IntN(8); return b })

		j = e.open()
		t.Logf("try %d: byte %d", try, at-from)
		wantCode(t, errOf(readRun(t, j, hit)), diag.JournalDamaged, hit)
		equal(t, len(must(readRun(t, j, before))), 2)
		must(j.Append(t.Context(), head, record(after, 3)))
		equal(t, len(must(readRun(t, j, after))), 3)
		if kept := must(j.Info(t.Context())).DamagedBlocks; len(kept) > 0 {
			equal(t, bytes.Equal(must(os.ReadFile(kept[0])), found), true)
		} else {
			equal(t, bytes.HasPrefix(must(os.ReadFile(block)), found), true)
		}
		e.stop(j)
	}
}

func TestDamageInAnOlderBlockIsKeptAsideAfterACrash(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	hit, _ := writeRun(t, j, 2)
	long := NewID()
	var head Head
	for range 10 {
		head = must(j.Append(t.Context(), head, Record{Run: long, Events: noise(1e6)}))
	}
	e.abandon(j)
	must(os.Stat(e.file(layout.Records, "msgs", "2.blk")))
	found := edit(t, e.file(layout.Records, "msgs", "1.blk"), func(b []byte) []byte { b[1] ^= 0x40; return b })

	j = e.open()
	wantCode(t, errOf(readRun(t, j, hit)), diag.JournalDamaged, "record 1 is missing")
	equal(t, len(must(readRun(t, j, long))), 10)
	kept := must(j.Info(t.Context())).DamagedBlocks
	equal(t, len(kept), 1)
	equal(t, bytes.Equal(must(os.ReadFile(kept[0])), found), true)
}

func TestATornTailIsNoDamage(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, head := writeRun(t, j, 2)
	must(j.Append(t.Context(), head, record(run, 3)))
	e.abandon(j)
	edit(t, e.file(layout.Records, "msgs", "1.blk"), func(b []byte) []byte { return b[:len(b)-40] })
	// A write that a crash cut short was never acknowledged.
	j.counts.Remove(countReceipt(run))
	j = e.open()
	must(j.Append(t.Context(), head, record(run, 3)))
	equal(t, len(must(readRun(t, j, run))), 3)
	equal(t, len(must(j.Info(t.Context())).DamagedBlocks), 0)
}

func TestAMissingBlockIsDamage(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeRun(t, j, 2)
	e.stop(j)
	check(t, os.Remove(e.file(layout.Records, "msgs", "1.blk")))
	j = e.open()
	wantCode(t, errOf(readRun(t, j, run)), diag.JournalDamaged, "only 0 of its 2")
	fresh, _ := writeRun(t, j, 1)
	must(readRun(t, j, fresh))
}

func TestAStreamIsNeverRecreatedOverAStore(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeRun(t, j, 2)
	e.stop(j)
	check(t, os.Rename(e.file(layout.Records), filepath.Join(e.dir, "away")))
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir})), diag.JournalDamaged, layout.Records)
	check(t, os.Rename(filepath.Join(e.dir, "away"), e.file(layout.Records)))
	equal(t, len(must(readRun(t, e.open(), run))), 2)
}

func TestDamagedMetadataIsWrittenAnewWithTheSameSettings(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeRun(t, j, 2)
	settings := func(stream string) string {
		s := must(must(jetstream.New(j.link.Current())).Stream(t.Context(), stream))
		config := s.CachedInfo().Config
		config.Metadata = nil // The server notes its version there.
		return string(must(json.Marshal(config)))
	}
	want := map[string]string{}
	for _, stream := range layout.OnDisk {
		want[stream] = settings(stream)
	}
	e.stop(j)
	for _, stream := range layout.OnDisk {
		edit(t, e.file(stream, "meta.inf"), func(b []byte) []byte { b[30] ^= 1; return b })
	}
	j = e.open()
	equal(t, len(must(readRun(t, j, run))), 2)
	for _, stream := range layout.OnDisk {
		equal(t, settings(stream), want[stream])
	}
}

func TestAFirstStartThatWasCutShortIsCompleted(t *testing.T) {
	e := newEmbedded(t)
	e.abandon(e.open())
	check(t, os.Remove(filepath.Join(e.dir, "format")))
	check(t, os.Remove(e.file(layout.Records, "meta.sum")))
	check(t, os.RemoveAll(e.file(layout.Index)))
	j := e.open()
	run, _ := writeRun(t, j, 1)
	equal(t, len(must(readRun(t, j, run))), 1)
}
