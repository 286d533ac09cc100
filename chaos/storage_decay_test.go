package chaos_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/maphash"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/journal"
	"akm/test/e2e"
)

var pages = flag.Int("pages", 1, "how many pages are zeroed, one at a time, in a large store")

// largeStore is a cleanly stopped store with several blocks of records, of blobs and of logs.
type largeStore struct {
	store
	ids []string
	// blobs has the hashes of each run's blobs.
	blobs map[string][]string
	seed  maphash.Seed
	// digests has each run's records, blobs and log as they were before any damage.
	digests map[string]uint64
}

func newLargeStore(t *testing.T, runs int) *largeStore {
	s := &largeStore{store: newStore(t), blobs: map[string][]string{}, seed: maphash.MakeSeed()}
	s.Setenv("AKM_HOST_IDLE_MS", "60000")
	items, err := json.Marshal(random(0).Perm(1000 / runs))
	noError(t, err)
	s.Write("large.md", fmt.Sprintf("---\nparams: {items: {type: array, default: %s}}\nsteps:\n"+
		"- {id: a, map: {over: params.items, concurrency: 4, unit: {exec: {command: [sh, -c, 'head -c 22500 /dev/urandom | base64']}}}}\n---\n## a\nA.\n", items))
	for range runs {
		s.ids = append(s.ids, s.OK("workflow", "run", "large.md").Get("run.id"))
	}
	s.digests = s.digest(t)
	s.stop()
	return s
}

func random(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 16)) }

var quotedHash = regexp.MustCompile(`"([0-9a-f]{64})"`)

// digest reads all that is stored of every run.
func (s *largeStore) digest(t *testing.T) map[string]uint64 {
	t.Helper()
	j, err := journal.Open(t.Context(), journal.Options{Dir: s.Path(journalDir), Executable: e2e.Binary(t)})
	noError(t, err)
	defer j.Close()
	digests := map[string]uint64{}
	for _, id := range s.ids {
		var sum maphash.Hash
		sum.SetSeed(s.seed)
		head, err := j.Read(t.Context(), id, journal.Head{}, func(r journal.Record, _ journal.Head) error {
			if s.digests == nil {
				for _, match := range quotedHash.FindAllSubmatch(r.Events, -1) {
					s.blobs[id] = append(s.blobs[id], string(match[1]))
				}
			}
			return nil
		})
		noError(t, err)
		// The head's hash covers every record.
		_, _ = sum.WriteString(head.Hash)
		var blobs []string
		for _, hash := range s.blobs[id] {
			blob, err := j.Blob(t.Context(), id, hash)
			if s.digests == nil && (errors.Is(err, journal.ErrNotFound) || slices.Contains(blobs, hash)) {
				continue // It is the hash of something else, or a repeat.
			}
			noError(t, err)
			blobs = append(blobs, hash)
			_, _ = sum.Write(blob)
		}
		s.blobs[id] = blobs
		_, err = j.ReadLog(t.Context(), id, 0, func(c journal.Chunk) error {
			_, err := sum.Write(c.Data)
			return err
		})
		noError(t, err)
		digests[id] = sum.Sum64()
	}
	return digests
}

// files lists the files that have content, and their sizes.
func (s *largeStore) files(t *testing.T) (paths []string, sizes []int) {
	noError(t, fs.WalkDir(os.DirFS(s.Path(journalDir)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Size() > 0 {
			paths, sizes = append(paths, journalDir+"/"+path), append(sizes, int(info.Size()))
		}
		return err
	}))
	return paths, sizes
}

// firsts are the commands that may be the first to meet damage to a run.
func firsts(id string) [][]string {
	return [][]string{
		{"workflow", "list"}, {"workflow", "logs", id}, {"workflow", "status", id}, {"journal", "backup", "backup"}, {"journal", "verify"},
	}
}

// survive damages a file of the stopped store, runs a command, and checks that
// nothing is lost. It returns how many commands told of a repair.
func (s *largeStore) survive(t *testing.T, path string, damage func([]byte), first []string, want string) (told int) {
	t.Helper()
	sound := s.Read(path)
	s.edit(t, path, func(b []byte) []byte { damage(b); return b })
	result := s.OK(first...)
	if want != "" && result.Stdout != want {
		t.Fatalf("%v printed %.300q, and before the damage %.300q", first, result.Stdout, want)
	}
	if !maps.Equal(s.digest(t), s.digests) {
		t.Fatal("a run's records, blobs or log have changed")
	}
	verify := s.OK("journal", "verify").Want("runs", fmt.Sprint(len(s.ids)))
	var v verdict
	if verify.Decode(&v); len(v.DamagedBlocks) > 0 {
		t.Fatalf("verify lists %v", v.DamagedBlocks)
	}
	stop := s.OK("journal", "stop")
	s.WaitUntilIdle()
	told = strings.Count(result.Stderr+verify.Stderr+stop.Stderr, "repaired damage")
	if isBlock := filepath.Ext(path) == ".blk"; told > 1 || isBlock && (told == 0 || s.Read(path) != sound) {
		t.Fatalf("%s: told of %d times; as it was before: %v", path, told, s.Read(path) == sound)
	}
	return told
}

func TestStorageDecayLosesNothing(t *testing.T) {
	t.Parallel()
	s := newLargeStore(t, map[bool]int{false: 10, true: 100}[*long])
	paths, sizes := s.files(t)
	var total, parity int
	for i, size := range sizes {
		if total += size; strings.HasPrefix(paths[i], journalDir+"/parity/") {
			parity += size
		}
	}
	t.Logf("%d runs in %d files of %d bytes, of which %d are parity", len(s.ids), len(paths), total, parity)
	if total < 40e6 || !s.Exists(streamsDir+"/AKM_RECORDS/msgs/3.blk") || parity > total/25 {
		t.Fatal("the store is too small, or its parity too large")
	}

	// A field of the second message of the oldest block, whichever command comes first.
	for i, first := range firsts(s.ids[0])[:4] {
		var want string
		if first[0] == "workflow" {
			want = s.OK(first...).Stdout
			s.stop()
		}
		stream := map[bool]string{false: "AKM_RECORDS", true: "AKM_LOGS"}[first[1] == "logs"]
		const length, sequence = 2, 5
		for _, field := range [][]int{{length, sequence}, {sequence}, {length}, {sequence}}[i] {
			s.survive(t, firstBlock(stream), func(b []byte) { b[messageLength(b)+field] ^= 0x40 }, first, want)
		}
	}

	hits, told := map[string]int{}, 0
	trials := map[bool]int{false: min(*flips, 2), true: *flips}[*long] + *pages
	for n := range trials {
		random := random(n)
		paths, sizes = s.files(t)
		// A third of the trials take any file, and the rest any byte.
		file := random.IntN(len(paths))
		if n%3 != 2 {
			file = 0
			for at := random.IntN(total); at >= sizes[file] && file < len(paths)-1; file++ {
				at -= sizes[file]
			}
		}
		path, at := paths[file], random.IntN(sizes[file])
		damage := func(b []byte) {
			// Half of the flips in a block hit a message's length, sequence, time or subject.
			if filepath.Ext(path) == ".blk" && n%2 == 0 {
				start := 0
				for start+messageLength(b[start:]) <= at {
					start += messageLength(b[start:])
				}
				at = start + random.IntN(30)
			}
			b[at] ^= 1 << random.IntN(8)
		}
		if n < *pages {
			damage = func(b []byte) { clear(b[at&^4095 : min(len(b), at&^4095+4096)]) }
		}
		// A backup is slow, and so comes first less often.
		first := firsts(s.ids[random.IntN(len(s.ids))])[[]int{0, 1, 2, 4, 0, 1, 2, 4, 0, 3}[random.IntN(10)]]
		t.Logf("trial %d: near byte %d of %s, then %v", n, at, path, first)
		told += s.survive(t, path, damage, first, "")
		hits[filepath.Ext(path)]++
	}
	t.Logf("%d trials, of which %d were told of; files hit, by extension: %v", trials, told, hits)
}
