package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oklog/ulid/v2"

	"akm/journal/internal/archive"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

var someEvents = []byte(`["` + strings.Repeat("x", 300) + `"]`)

func BenchmarkFsyncFloor(b *testing.B) {
	f := must(os.Create(filepath.Join(b.TempDir(), "floor")))
	defer f.Close()
	for b.Loop() {
		must(f.Write(someEvents))
		check(b, f.Sync())
	}
}

func BenchmarkAppend(b *testing.B) {
	j, run := newEmbedded(b).open(), NewID()
	var head Head
	b.ReportAllocs()
	for b.Loop() {
		head = must(j.Append(b.Context(), head, Record{Run: run, Events: someEvents}))
	}
}

func BenchmarkEnqueueAndNext(b *testing.B) {
	j := newEmbedded(b).open()
	c := must(j.Consume(b.Context(), "q"))
	for b.Loop() {
		check(b, j.Enqueue(b.Context(), "q", NewID(), someEvents))
		must(c.Next(b.Context()))
	}
}

func BenchmarkCall(b *testing.B) {
	e := newEmbedded(b)
	must(e.open().Listen("echo", func(body []byte, reply func([]byte)) { reply(body) }))
	j := e.open()
	for b.Loop() {
		must(j.Call(b.Context(), "echo", someEvents))
	}
}

func BenchmarkEmptyDirectoryToFirstAck(b *testing.B) {
	for b.Loop() {
		e := newEmbedded(b)
		j := e.open()
		must(j.Append(b.Context(), Head{}, record("run", 1)))
		b.StopTimer()
		e.stop(j)
		b.StartTimer()
	}
}

func BenchmarkKillToNextAck(b *testing.B) {
	e := newEmbedded(b)
	j := e.open()
	run, head := writeRun(b, j, 1)
	for b.Loop() {
		e.crash(j)
		head = must(j.Append(b.Context(), head, record(run, 2)))
	}
}

// seeded returns a store of many runs, a second apart and in ten scopes. It is
// restored from a backup, which takes no fsync for each message.
func seeded(b *testing.B, runs, records int) (e embedded, ids []string) {
	var backup bytes.Buffer
	out := archive.NewWriter(&backup)
	for i := range runs {
		run := ulid.MustNew(uint64(i)*1000, entropy).String()
		r := Record{Version: recordVersion, Run: run, Events: someEvents}
		for range records {
			r.N++
			check(b, out.Write(link.Message{Subject: layout.Record(run), Data: r.encode(eventsKey, r.Events)}))
			r.Prev = r.Hash()
		}
		entry := fmt.Appendf(nil, `{"run":%q,"scope":"%d","ref":"x","head":{"count":%d,"hash":%q},"summary":%s}`, run, i%10, r.N, r.Prev, someEvents)
		check(b, out.Write(link.Message{Subject: layout.Entry("", "", run), Data: entry}))
		ids = append(ids, run)
	}
	check(b, out.Close())
	e = newEmbedded(b)
	must(Restore(b.Context(), Options{Dir: e.dir}, bytes.NewReader(backup.Bytes()), false))
	return e, ids
}

func skip(Record, Head) error { return nil }

func BenchmarkRead100000Records(b *testing.B) {
	e, runs := seeded(b, 1, 100_000)
	j := e.open()
	for b.Loop() {
		equal(b, must(j.Read(b.Context(), runs[0], Head{}, skip)).Count, 100_000)
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			e, runs := seeded(b, size, 3)
			j, run := e.open(), runs[size/2]
			measure := func(name string, do func()) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						do()
					}
				})
			}
			first50 := func(f Filter) {
				n := 0
				for _, err := range j.Entries(b.Context(), f) {
					check(b, err)
					if n++; n == 50 {
						break
					}
				}
			}
			measure("First50", func() { first50(Filter{}) })
			measure("First50InScope", func() { first50(Filter{Scope: "3"}) })
			measure("EmptyScope", func() { first50(Filter{Scope: "none"}) })
			measure("Entry", func() { must(j.Entry(b.Context(), run)) })
			measure("FindRuns", func() { must(j.FindRuns(b.Context(), run[:10])) })
			measure("Read3Records", func() { must(j.Read(b.Context(), run, Head{}, skip)) })
			b.Run("StartAndRead", func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					e.stop(j)
					b.StartTimer()
					j = e.open()
					must(j.Read(b.Context(), run, Head{}, skip))
				}
			})
		})
	}
}
