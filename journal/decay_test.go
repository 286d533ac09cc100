package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
)

func (e embedded) removeParity() { check(e.t, os.RemoveAll(filepath.Join(e.dir, host.ParityFolder))) }

func (e embedded) repairs() string { return strings.Join(TakeRepairs(Options{Dir: e.dir}), " ") }

// decay changes a file in place and keeps its time and mode, as a failing disk would.
func decay(t *testing.T, path string, change func([]byte)) {
	t.Helper()
	info := must(os.Stat(path))
	check(t, os.Chmod(path, 0o600))
	edit(t, path, func(b []byte) []byte { change(b); return b })
	check(t, os.Chmod(path, info.Mode()))
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}

// aged is a stopped store whose first run is in a block that no start checks.
type aged struct {
	embedded
	first, second, last string
	block               string
}

func newAged(t *testing.T) aged {
	a := aged{embedded: newEmbedded(t)}
	a.block = a.file(layout.Records, "msgs", "1.blk")
	j := a.open()
	a.first, _ = writeRun(t, j, 2)
	a.second, _ = writeRun(t, j, 2)
	var head Head
	for filler := NewID(); head.Count < 26; {
		head = must(j.Append(t.Context(), head, Record{Run: filler, Events: noise(1e6)}))
	}
	a.last, _ = writeRun(t, j, 2)
	a.stop(j)
	return a
}

// needSeals skips a test where the host checks every block as it starts.
func needSeals(t *testing.T) {
	if runtime.GOOS != "linux" && os.Geteuid() == 0 {
		t.Skip("modes do not bind root")
	}
}

func (a aged) wantWhole(t *testing.T, j *Journal) {
	t.Helper()
	for _, run := range []string{a.first, a.second, a.last} {
		equal(t, len(must(readRun(t, j, run))), 2)
	}
	info := must(j.Info(t.Context()))
	equal(t, info.Records, 32)
	equal(t, len(info.DamagedBlocks), 0)
}

func TestAnOldBlockIsRepairedByTheFirstCallThatNeedsIt(t *testing.T) {
	needSeals(t)
	a := newAged(t)
	sound := must(os.ReadFile(a.block))
	for name, first := range map[string]func(*Journal){
		"Read": func(j *Journal) { equal(t, len(must(readRun(t, j, a.first))), 2) },
		"Last": func(j *Journal) { equal(t, must(j.Last(t.Context(), a.second)).Count, 2) },
		"Writes": func(j *Journal) {
			runs := map[string]bool{}
			for write := range j.Writes(t.Context(), "") {
				runs[write.Run] = true
			}
			equal(t, len(runs), 4)
		},
		"Recheck": func(j *Journal) { check(t, j.Recheck(t.Context())) },
	} {
		// The length and the sequence of the first message.
		for _, at := range []int{1, 5} {
			t.Log(name, at)
			decay(t, a.block, func(b []byte) { b[at] ^= 0x40 })
			j := a.open()
			equal(t, len(must(readRun(t, j, a.last))), 2)
			equal(t, a.repairs(), "")
			first(j)
			equal(t, a.repairs(), a.block)
			a.wantWhole(t, j)
			a.stop(j)
			equal(t, bytes.Equal(must(os.ReadFile(a.block)), sound), true)
		}
	}
}

func TestTheServerCannotCutABlockThatNobodyHasChecked(t *testing.T) {
	needSeals(t)
	a := newAged(t)
	size := must(os.Stat(a.block)).Size()
	decay(t, a.block, func(b []byte) { b[3] ^= 0x40 })
	j := a.open()
	// The answer is wrong or an error. What matters is that the server has read the block.
	_, _ = j.link.Current().Request("$JS.API.STREAM.MSG.GET."+layout.Records, []byte(`{"seq":1}`), time.Minute)
	equal(t, strings.Contains(string(must(os.ReadFile(filepath.Join(a.dir, "host.log")))), "corrupt"), true)
	equal(t, must(os.Stat(a.block)).Size(), size)
	a.stop(j)
	a.wantWhole(t, a.open())
}

func TestADamagedBlockThatTheServerRemovesIsPutBack(t *testing.T) {
	needSeals(t)
	a := newAged(t)
	decay(t, a.block, func(b []byte) { b[5] ^= 1 })
	j := a.open()
	check(t, os.Remove(a.block))
	a.wantWhole(t, j)
}

func TestDecayUnderARunningHostIsRepaired(t *testing.T) {
	a := newAged(t)
	j := a.open()
	check(t, j.Recheck(t.Context()))
	decay(t, a.block, func(b []byte) { b[150] ^= 1 })
	a.wantWhole(t, j)
}

func TestDamageBeyondTheParityCostsOnlyWhatItHits(t *testing.T) {
	a := newAged(t)
	a.removeParity()
	decay(t, a.block, func(b []byte) { b[1] ^= 0x40 })
	j := a.open()
	wantCode(t, errOf(readRun(t, j, a.first)), diag.JournalDamaged, a.first)
	equal(t, len(must(readRun(t, j, a.second))), 2)
	equal(t, len(must(j.Info(t.Context())).DamagedBlocks), 1)
	equal(t, a.repairs(), "")
}

func TestAFlipOrAZeroedPageInAnyFileLosesNothing(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeRun(t, j, 40)
	blob := must(j.PutBlob(t.Context(), run, noise(20_000)))
	check(t, j.AppendLog(t.Context(), run, Chunk{Data: []byte("printed")}))
	check(t, j.TakeSlot(t.Context(), "key", Slot{}, run))
	must(j.Table("table").Put(t.Context(), "group", "key", 0, []byte("row")))
	e.stop(j)
	for _, path := range e.filesWith("") {
		for _, change := range []func([]byte){func(b []byte) { b[0] ^= 2 }, func(b []byte) { clear(b[:min(len(b), 4096)]) }} {
			t.Log(path)
			decay(t, path, change)
			j = e.open()
			equal(t, len(must(readRun(t, j, run))), 40)
			must(j.Blob(t.Context(), run, blob))
			text, _ := readLog(t, j, run, 0)
			equal(t, text, "printed")
			equal(t, must(j.Slot(t.Context(), "key")).Run, run)
			equal(t, string(must(j.Table("table").Get(t.Context(), "group", "key")).Data), "row")
			equal(t, slices.Equal(listRuns(t, j, Filter{}), []string{run}), true)
			equal(t, len(must(j.Info(t.Context())).DamagedBlocks), 0)
			if repairs := e.repairs(); slices.Contains([]string{".blk", ".db", ".parity", ".inf"}, filepath.Ext(path)) {
				equal(t, repairs, path)
			}
			e.stop(j)
		}
	}
}

func TestOldParityRepairsWhatItCoversAndUndoesNoLaterWrite(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, head := writeRun(t, j, 2)
	e.stop(j)
	j = e.open()
	must(j.Append(t.Context(), head, record(run, 3)))
	e.abandon(j)
	decay(t, e.file(layout.Records, "msgs", "1.blk"), func(b []byte) { b[1] ^= 0x40 })
	equal(t, len(must(readRun(t, e.open(), run))), 3)
}

func TestParityOfARewrittenBlockIsNotUsed(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	pruned, head := writeRun(t, j, 2)
	e.stop(j)
	parity := filepath.Join(e.dir, host.ParityFolder, layout.Records, "1.parity")
	old := must(os.ReadFile(parity))
	j = e.open()
	check(t, j.Prune(t.Context(), pruned, head))
	check(t, j.Compact(t.Context()))
	hit, _ := writeRun(t, j, 2)
	spared, _ := writeRun(t, j, 2)
	e.stop(j)
	check(t, os.WriteFile(parity, old, 0o600))
	decay(t, e.file(layout.Records, "msgs", "1.blk"), func(b []byte) { b[bytes.LastIndex(b, []byte(layout.Record(hit)))+100] ^= 1 })
	j = e.open()
	wantError(t, errOf(readRun(t, j, pruned)), ErrPruned)
	wantCode(t, errOf(readRun(t, j, hit)), diag.JournalDamaged, hit)
	equal(t, len(must(readRun(t, j, spared))), 2)
}

func TestARestoredStoreHasItsOwnParityAndNoneOfTheReplacedOnes(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	saved, _ := writeEverywhere(t, j, "text-saved")
	backup := backupOf(t, j)
	writeEverywhere(t, j, "text-later")
	e.stop(j)
	former := must(Restore(t.Context(), Options{Dir: e.dir}, bytes.NewReader(backup), true))
	later := e.filesWith("text-later")
	equal(t, slices.Contains(later, filepath.Join(former, host.ParityFolder, layout.Records, "1.parity")), true)
	equal(t, strings.Join(slices.DeleteFunc(later, func(path string) bool { return strings.HasPrefix(path, former) }), " "), "")

	// No host has had the store yet.
	block := e.file(layout.Records, "msgs", "1.blk")
	decay(t, block, func(b []byte) { clear(b[:min(len(b), 4096)]) })
	wantEverywhere(t, e.open(), saved, "text-saved")
	equal(t, e.repairs(), block)
}

// An akm that knows nothing of parity leaves it as it was, whatever it does to the blocks.
func TestStaleParityChangesNoSoundBlock(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	pruned, head := writeEverywhere(t, j, "text-pruned")
	e.stop(j)
	parity, stale := filepath.Join(e.dir, host.ParityFolder), t.TempDir()
	check(t, os.CopyFS(stale, os.DirFS(parity)))
	j = e.open()
	check(t, j.Prune(t.Context(), pruned, head))
	check(t, j.Compact(t.Context()))
	later, _ := writeEverywhere(t, j, "text-later")
	e.stop(j)
	e.removeParity()
	check(t, os.CopyFS(parity, os.DirFS(stale)))
	check(t, os.Remove(filepath.Join(e.dir, "receipts", "inventory")))

	j = e.open()
	wantError(t, errOf(readRun(t, j, pruned)), ErrPruned)
	wantEverywhere(t, j, later, "text-later")
	e.stop(j)
	equal(t, e.repairs(), "")
	equal(t, strings.Join(e.filesWith("text-pruned"), " "), "")
}

func TestANewerFormatIsNotTakenForDamage(t *testing.T) {
	e := newEmbedded(t)
	e.stop(e.open())
	check(t, os.WriteFile(filepath.Join(e.dir, "format"), []byte("2\n"), 0o600))
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir})), diag.Incompatible, "format 2")
}

// A message's checksum does not cover its subject's length. Logs have no headers
// whose length would give a wrong one away, and nor has anything that was restored.
func TestAFlipInTheLengthOfASubjectLosesNothing(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeEverywhere(t, j, "text")
	backup := backupOf(t, j)
	e.stop(j)
	must(Restore(t.Context(), Options{Dir: e.dir}, bytes.NewReader(backup), true))
	e.stop(e.open())
	const subjectLength = 20
	for _, stream := range layout.OnDisk {
		block := e.file(stream, "msgs", "1.blk")
		sound := must(os.ReadFile(block))
		for _, bit := range []byte{1, 2, 4, 32} {
			t.Log(stream, bit)
			decay(t, block, func(b []byte) { b[subjectLength] ^= bit })
			j = e.open()
			wantEverywhere(t, j, run, "text")
			equal(t, e.repairs(), block)
			e.stop(j)
			equal(t, bytes.Equal(must(os.ReadFile(block)), sound), true)
		}
	}

	// With no parity the chunk is lost, which must not go unnoticed.
	e.removeParity()
	decay(t, e.file(layout.Logs, "msgs", "1.blk"), func(b []byte) { b[subjectLength] ^= 2 })
	equal(t, len(must(e.open().Info(t.Context())).DamagedBlocks), 1)
}
