package journal

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/oklog/ulid/v2"

	"akm/journal/internal/archive"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
	"akm/test/e2e"
)

// BenchmarkCommands times the real binary in stores of two sizes, with the host
// up and with none.
func BenchmarkCommands(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s := e2e.New(b)
			s.Write("flow.yml", "on: workflow_dispatch\njobs: {a: {runs-on: self-hosted, steps: [{run: 'true'}]}}\n")
			first := s.OK("workflow", "run", "flow.yml").Get("run.id")
			s.OK("journal", "backup", "one")
			ids := multiply(b, s.Read("one"), first, size, s.Path("many"))
			s.OK("journal", "restore", "many", "--force")
			s.OK("journal", "stop")
			s.Setenv("AKM_HOST_IDLE_MS", "60000")
			defer s.OK("journal", "stop")
			for _, args := range [][]string{{"workflow", "list"}, {"workflow", "status", ids[size/2]}, {"log", "--limit=5"}} {
				b.Run(args[1]+"/HostUp", func(b *testing.B) {
					s.OK(args...)
					for b.Loop() {
						s.OK(args...)
					}
				})
				b.Run(args[1]+"/HostDown", func(b *testing.B) {
					for b.Loop() {
						b.StopTimer()
						s.OK("journal", "stop")
						s.WaitUntilIdle()
						b.StartTimer()
						s.OK(args...)
					}
				})
			}
		})
	}
}

// multiply turns the backup of one run into that of many, a second apart.
func multiply(b *testing.B, backup, run string, n int, path string) (ids []string) {
	var records []Record
	var entry link.Message
	check(b, must(archive.NewReader(strings.NewReader(backup))).Each(func(m link.Message) error {
		if m.Subject == layout.Record(run) {
			s := must(decodeRecord(run, m.Data))
			check(b, s.unpack(""))
			records = append(records, s.Record)
		} else if strings.HasPrefix(m.Subject, "akm.index.") {
			entry = m
		}
		return nil
	}))
	file, indexed := must(os.Create(path)), must(decodeEntry(entry))
	defer file.Close()
	out := archive.NewWriter(file)
	for i := range n {
		id, head := ulid.MustNew(uint64(i)*1000, entropy).String(), ""
		for _, r := range records {
			r.Run, r.Prev, r.Events = id, head, bytes.ReplaceAll(r.Events, []byte(run), []byte(id))
			head = r.Hash()
			check(b, out.Write(link.Message{Subject: layout.Record(id), Data: r.pack(head, false)}))
		}
		data := strings.NewReplacer(run, id, indexed.Head.Hash, head).Replace(string(entry.Data))
		check(b, out.Write(link.Message{Subject: layout.Entry(indexed.Scope, indexed.Ref, id), Data: []byte(data)}))
		ids = append(ids, id)
	}
	check(b, out.Close())
	return ids
}
