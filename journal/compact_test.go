package journal

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"akm/internal/pack/packtest"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
)

// filesWith lists the store's files that are not empty, and contain text.
func (e embedded) filesWith(text string) (paths []string) {
	check(e.t, filepath.WalkDir(e.dir, func(path string, _ fs.DirEntry, _ error) error {
		if content := packtest.Text(path); content != "" && strings.Contains(content, text) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

// writeEverywhere makes a run that has text in every stream.
func writeEverywhere(t *testing.T, j *Journal, text string) (run string, head Head) {
	ctx, quoted := t.Context(), fmt.Appendf(nil, "[%q]", text)
	run = NewID()
	for range 3 {
		head = must(j.Append(ctx, head, Record{Run: run, Events: quoted}))
		check(t, j.PutEntry(ctx, Entry{Run: run, Head: head, Summary: quoted}))
		check(t, j.AppendLog(ctx, run, Chunk{N: int(head.Count), Data: []byte(text)}))
	}
	must(j.PutBlob(ctx, run, []byte(text)))
	must(j.Settle(ctx, run, 1, []byte(text)))
	return run, head
}

func wantEverywhere(t *testing.T, j *Journal, run, text string) {
	t.Helper()
	equal(t, len(must(readRun(t, j, run))), 3)
	must(j.Entry(t.Context(), run))
	log, _ := readLog(t, j, run, 0)
	equal(t, log, strings.Repeat(text, 3))
	must(j.Blob(t.Context(), run, hashOf([]byte(text))))
	equal(t, string(must(j.Settle(t.Context(), run, 1, nil))), text)
}

func TestCompactLeavesAPrunedRunInNoFile(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}} {
		e := newEmbedded(t)
		j := e.open()
		runs, heads, texts := map[int]string{}, map[int]Head{}, []string{"text-zero", "text-one", "text-two"}
		for i, text := range texts {
			runs[i], heads[i] = writeEverywhere(t, j, text)
		}
		e.stop(j)
		j = e.open()
		for _, i := range order {
			run := runs[i]
			delete(runs, i)
			check(t, j.Prune(t.Context(), run, heads[i]))
			equal(t, len(e.filesWith(texts[i])) > 0, true)
			check(t, j.Compact(t.Context()))
			equal(t, strings.Join(e.filesWith(texts[i]), " "), "")
			// The server goes by its summary at first, and by the blocks alone without it.
			for range 2 {
				wantError(t, errOf(readRun(t, j, run)), ErrPruned)
				equal(t, len(listRuns(t, j, Filter{})), len(runs))
				for i, run := range runs {
					wantEverywhere(t, j, run, texts[i])
				}
				e.stop(j)
				for _, stream := range layout.OnDisk {
					check(t, os.RemoveAll(e.file(stream, "msgs", "index.db")))
				}
				j = e.open()
			}
		}
		run, _ := writeEverywhere(t, j, "new")
		wantEverywhere(t, j, run, "new")
		equal(t, string(must(os.ReadFile(filepath.Join(e.dir, "host.log")))), "")
	}
}

func TestCompactRewritesOnlyTheBlocksOfPrunedRuns(t *testing.T) {
	a := newAged(t)
	other := a.file(layout.Records, "msgs", "2.blk")
	before := must(os.Stat(other))
	j := a.open()
	id := j.host.Load().ID
	check(t, j.Compact(t.Context()))
	equal(t, j.host.Load().ID, id)

	decay(t, a.block, func(b []byte) { b[len(b)/2] ^= 1 })
	check(t, j.Prune(t.Context(), a.second, must(j.Entry(t.Context(), a.second)).Head))
	check(t, j.Compact(t.Context()))
	equal(t, len(a.filesWith(a.second+" event")), 0)
	equal(t, os.SameFile(before, must(os.Stat(other))), true)
	equal(t, len(must(readRun(t, j, a.first))), 2)
}

func TestCompactErasesARunFromADamagedBlockThatWasKept(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	writeEverywhere(t, j, "text-hit")
	run, head := writeEverywhere(t, j, "text-pruned")
	e.abandon(j)
	decay(t, e.file(layout.Records, "msgs", "1.blk"), func(b []byte) { b[1] ^= 0x40 })
	j = e.open()
	check(t, j.Prune(t.Context(), run, head))
	check(t, j.Compact(t.Context()))
	equal(t, len(e.filesWith("text-pruned")), 0)
	equal(t, strings.Count(packtest.Text(must(j.Info(t.Context())).DamagedBlocks[0]), "text-hit") >= 3, true)
}

func TestCompactErasesNoRunThatHasNoTombstone(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeEverywhere(t, j, "kept")
	check(t, host.NotePruning(e.dir, run))
	check(t, j.Compact(t.Context()))
	wantEverywhere(t, j, run, "kept")
}

func TestRunsGoOnWhileOthersArePrunedAndCompacted(t *testing.T) {
	e := newEmbedded(t)
	j, live, done := e.open(), NewID(), make(chan struct{})
	var head Head
	var writer errgroup.Group
	other := e.open()
	writer.Go(func() (err error) {
		for err == nil {
			select {
			case <-done:
				return nil
			default:
				head, err = other.Append(t.Context(), head, record(live, int(head.Count)+1))
			}
		}
		return err
	})
	for range 5 {
		run, head := writeEverywhere(t, j, "text-pruned")
		check(t, j.Prune(t.Context(), run, head))
		check(t, j.Compact(t.Context()))
	}
	close(done)
	check(t, writer.Wait())
	equal(t, len(e.filesWith("text-pruned")), 0)
	equal(t, uint64(len(must(readRun(t, j, live)))), head.Count)
}
