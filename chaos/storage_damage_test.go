package chaos_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

var (
	flips = flag.Int("flips", 6, "how many bits are flipped, one at a time, in copies of a store")
	long  = flag.Bool("long", false, "also try the storage faults and oversized inputs that take long")
)

var streamNames = []string{"AKM_RECORDS", "AKM_INDEX", "AKM_FENCES", "AKM_BLOBS", "AKM_LOGS"}

func firstBlock(stream string) string { return streamsDir + "/" + stream + "/msgs/1.blk" }

// messageLength reads the length of the message that a block's bytes begin with.
func messageLength(b []byte) int { return int(binary.LittleEndian.Uint32(b) &^ (1 << 31)) }

func TestStorageFaults(t *testing.T) {
	eachImage(t, func(t *testing.T, _ store, i image) {
		i.trial(t, "metadata", damageMetadata)
		if i.crashed {
			i.trial(t, "torn tails", tearTails)
			i.trial(t, "last record cut", cutLastRecord)
			i.trial(t, "no index or fences", func(t *testing.T, s store) { loseBlocks(t, s, "AKM_INDEX", "AKM_FENCES") })
		} else {
			i.trial(t, "no records", loseRecords)
			i.trial(t, "no stream", loseStream)
		}
		files := i.files(t)
		blocks := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return filepath.Ext(path) != ".blk" })
		for n := range *flips / 2 {
			random := rand.New(rand.NewPCG(uint64(n), map[bool]uint64{true: 1}[i.crashed]))
			// Two in three go to the blocks, which are few of the files but nearly all the bytes.
			among := [][]string{blocks, blocks, files}[n%3]
			i.trial(t, fmt.Sprint("flip ", n), func(t *testing.T, s store) { flipBit(t, s, i.crashed, among[random.IntN(len(among))], random) })
		}
	})
}

func wantDamaged(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the runs of %v are damaged, want those of %v", got, want)
	}
}

func flipBit(t *testing.T, s store, crashed bool, file string, random *rand.Rand) {
	path, isBlock := journalDir+"/"+file, filepath.Ext(file) == ".blk"
	var at int
	found := s.edit(t, path, func(b []byte) []byte {
		at = random.IntN(len(b))
		// Half of a block's flips hit the first 64 bytes of a message: its length, sequence and subject.
		if isBlock && random.IntN(2) == 0 {
			var starts []int
			for start := 0; start+64 <= len(b); start += messageLength(b[start:]) {
				starts = append(starts, start)
			}
			at = starts[random.IntN(len(starts))] + random.IntN(64)
		}
		b[at] ^= 1 << random.IntN(8)
		return b
	})
	t.Logf("byte %d of %d in %s: %q", at, len(found), file, found[max(at-24, 0):min(at+24, len(found))])
	if file == "format" && crashed {
		if refusal := s.Run("workflow", "list"); refusal.Exit != 0 {
			wantWords(t, refusal, "damaged", "delete", s.Path(path))
			noError(t, os.Remove(s.Path(path)))
		}
	}
	named, v := s.judge(t)
	if !crashed {
		if len(named) > 0 || len(v.DamagedBlocks) > 0 {
			t.Errorf("one bit has damaged the runs of %v, and the blocks %v", named, v.DamagedBlocks)
		}
		return
	}
	if len(named) > 1 || len(named) == 1 && !isBlock {
		t.Errorf("one bit has damaged the runs of %v", named)
	}
	if isBlock && !slices.ContainsFunc(v.DamagedBlocks, func(kept string) bool { return s.Read(kept) == string(found) }) {
		t.Errorf("the block as it was found is not among %v", v.DamagedBlocks)
	}
	t.Log("outcome:", []string{"recovered", "one run named"}[min(len(named), 1)])
}

func damageMetadata(t *testing.T, s store) {
	s.edit(t, streamsDir+"/AKM_RECORDS/meta.inf", func(b []byte) []byte { b[len(b)/2] ^= 1; return b })
	s.edit(t, streamsDir+"/AKM_INDEX/meta.sum", bytes.ToUpper)
	s.edit(t, streamsDir+"/AKM_FENCES/meta.inf", func([]byte) []byte { return nil })
	noError(t, os.Remove(s.Path(streamsDir+"/AKM_BLOBS/meta.inf")))
	noError(t, os.Remove(s.Path(streamsDir+"/AKM_LOGS/meta.sum")))
	named, _ := s.judge(t)
	wantDamaged(t, named)
}

// tearTails leaves half a message at the end of each stream, as a crash in mid-write does.
func tearTails(t *testing.T, s store) {
	for _, stream := range streamNames {
		s.edit(t, firstBlock(stream), func(b []byte) []byte { return append(b, b[:messageLength(b)/2]...) })
	}
	named, v := s.judge(t)
	wantDamaged(t, named)
	torn, _ := filepath.Glob(s.Path(journalDir + "/damaged/*.torn"))
	if len(v.DamagedBlocks) > 0 || len(torn) != len(streamNames) {
		t.Errorf("kept as damaged: %v; as torn: %v", v.DamagedBlocks, torn)
	}
}

// cutLastRecord looks like a torn tail, but takes a record that was acknowledged.
func cutLastRecord(t *testing.T, s store) {
	s.edit(t, firstBlock("AKM_RECORDS"), func(b []byte) []byte { return b[:len(b)-40] })
	named, _ := s.judge(t)
	wantDamaged(t, named, "lost")
}

func loseBlocks(t *testing.T, s store, streams ...string) {
	for _, stream := range streams {
		noError(t, os.Remove(s.Path(firstBlock(stream))))
	}
	named, _ := s.judge(t)
	wantDamaged(t, named)
}

func loseRecords(t *testing.T, s store) {
	noError(t, os.Remove(s.Path(firstBlock("AKM_RECORDS"))))
	named, v := s.judge(t)
	wantDamaged(t, named, "done", "lost", "orphan", "paused")
	if len(v.DamagedBlocks) != 1 || filepath.Ext(v.DamagedBlocks[0]) != ".missing" {
		t.Errorf("the missing block is noted as %v", v.DamagedBlocks)
	}
}

func loseStream(t *testing.T, s store) {
	backup := filepath.Join(t.TempDir(), "backup")
	s.OK("journal", "backup", backup)
	s.stop()
	noError(t, os.RemoveAll(s.Path(streamsDir+"/AKM_RECORDS")))
	wantWords(t, s.Run("workflow", "list").WantError(diag.JournalDamaged), "damaged", "every run", "akm journal restore --force")
	s.OK("journal", "restore", "--force", backup)
	s.restored = true
	named, _ := s.judge(t)
	wantDamaged(t, named)
}

func TestStorageMissingBlockSparesTheRunsOfOtherBlocks(t *testing.T) {
	t.Parallel()
	s := store{Sandbox: e2e.New(t)}
	s.Damaged = true
	s.Write("big.md", "---\nsteps:\n- {id: a, unit: {exec: {command: [seq, '500000']}}}\n---\n## a\nA.\n")
	var ids []string
	for range 4 {
		ids = append(ids, s.OK("workflow", "run", "big.md").Get("run.id"))
	}
	s.stop()
	block := streamsDir + "/AKM_BLOBS/msgs/2.blk"
	content := s.Read(block)
	noError(t, os.Remove(s.Path(block)))

	named, spared := s.Run("journal", "verify").WantExit(1).Get("damaged"), 0
	for _, id := range ids {
		replay := s.Run("workflow", "replay", id)
		if inBlock := strings.Contains(content, id); inBlock != strings.Contains(named, id) {
			t.Errorf("run %s was in the block: %v, but verify names %s", id, inBlock, named)
		} else if inBlock {
			wantWords(t, replay.WantError(diag.JournalDamaged), "damaged", id)
		} else {
			replay.WantExit(0)
			spared++
		}
	}
	if spared == 0 {
		t.Error("every run was in the block")
	}
}
