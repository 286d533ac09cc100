// Package layout names the journal's streams and subjects: the part of the
// stored format that the host and its clients must agree on. It imports nothing of akm.
package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The streams.
const (
	Records = "AKM_RECORDS"
	Index   = "AKM_INDEX"
	Fences  = "AKM_FENCES"
	Blobs   = "AKM_BLOBS"
	Logs    = "AKM_LOGS"
	Queue   = "AKM_QUEUE"
	// Presence exists only on a cluster.
	Presence = "AKM_PRESENCE"
)

// OnDisk lists the streams that outlive the server.
var OnDisk = []string{Records, Index, Fences, Blobs, Logs}

// Bulky lists the streams whose old blocks are checked when they are read. The
// others are checked whole when the host starts.
var Bulky = []string{Records, Blobs, Logs}

// Grouped lists the streams in which the writes of many runs or schedules may share a sync. Where
// the first release made Fences, the server refuses each batch, and its writes then go one by one.
var Grouped = []string{Records, Index, Fences}

// PrefixLength is how much of a run's id is a subject token of its own in the
// index, which lets the server find a run by an abbreviated id.
const PrefixLength = 8

// Streams returns the configuration of every stream.
func Streams() []jetstream.StreamConfig {
	announce := func(source string) *jetstream.RePublish {
		return &jetstream.RePublish{Source: source, Destination: "akm.changed.>", HeadersOnly: true}
	}
	streams := []jetstream.StreamConfig{
		{Name: Records, Subjects: []string{AllRecords}, AllowDirect: true, DenyDelete: true, RePublish: announce(AllRecords)},
		{Name: Index, Subjects: []string{"akm.index.>"}, AllowDirect: true, DenyDelete: true, MaxMsgsPerSubject: 1},
		{Name: Fences, Subjects: []string{"akm.slot.>", "akm.inbox.>"}, AllowDirect: true, DenyDelete: true, MaxMsgsPerSubject: 1},
		{Name: Blobs, Subjects: []string{"akm.blob.>"}, AllowDirect: true, DenyDelete: true, MaxMsgsPerSubject: 1},
		{
			Name: Logs, Subjects: []string{"akm.log.>"}, AllowDirect: true, DenyDelete: true,
			PersistMode: jetstream.AsyncPersistMode, RePublish: announce("akm.log.>"),
		},
		{
			Name: Queue, Subjects: []string{"akm.queue.>"}, Storage: jetstream.MemoryStorage,
			Retention: jetstream.WorkQueuePolicy, MaxMsgsPerSubject: 1, MaxAge: 10 * time.Minute,
		},
	}
	for i := range streams {
		// Nothing here uses message ids, yet a starting server reads every
		// message within this window. It is the shortest one allowed.
		streams[i].Duplicates = 100 * time.Millisecond
		streams[i].AllowAtomicPublish = slices.Contains(Grouped, streams[i].Name)
	}
	return streams
}

// MaxSilence is the longest that a process on a cluster may ask to be waited for.
const MaxSilence = time.Hour

// FormatKey is where a cluster's streams have the layout's version, in their metadata.
const FormatKey = "akm.format"

// ClusterStreams is Streams for external servers.
func ClusterStreams(replicas int) []jetstream.StreamConfig {
	streams := append(Streams(), jetstream.StreamConfig{
		Name: Presence, Subjects: []string{"akm.alive.>"}, AllowDirect: true, MaxMsgsPerSubject: 1,
		MaxAge: MaxSilence + time.Minute, Duplicates: 100 * time.Millisecond,
	})
	for i := range streams {
		// A replicated stream cannot opt out of syncing.
		streams[i].Replicas, streams[i].PersistMode = replicas, jetstream.DefaultPersistMode
		streams[i].Metadata = map[string]string{FormatKey: "1"}
	}
	return streams
}

// Plain reports whether s can stand in a subject, a file name or a JSON string as it is.
func Plain(s string) bool {
	for _, c := range []byte(s) {
		if (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z') && c != '-' && c != '_' {
			return false
		}
	}
	return s != "" && len(s) <= 64
}

// Token turns any string into one subject token, never a wildcard.
func Token(s string) string {
	if Plain(s) {
		return s
	}
	sum := sha256.Sum256([]byte(s))
	return "~" + hex.EncodeToString(sum[:12])
}

// AllRecords matches the subjects of all runs.
const AllRecords = "akm.record.>"

// Record is the subject of a run's records.
func Record(run string) string { return "akm.record." + Token(run) }

// TombstoneEnd is how the last record of a pruned run ends, and no other does.
const TombstoneEnd = `","pruned":true}`

// Log is the subject of a run's log chunks.
func Log(run string) string { return "akm.log." + Token(run) }

// Changed is where the server announces a run's records and chunks once it has stored them.
func Changed(run string) string { return "akm.changed." + Token(run) }

// Slot is the subject of a start fence.
func Slot(key string) string { return "akm.slot." + Token(key) }

// Row is the subject of a table's row. It has more tokens than any Slot.
func Row(table, group, key string) string {
	return "akm.slot." + Token(table) + "." + Token(group) + "." + Token(key)
}

// RowsIn matches a table's rows: those of a group, or all if that is empty.
func RowsIn(table, group string) string {
	return "akm.slot." + Token(table) + "." + tokenOrAny(group) + ".*"
}

// Inbox is the subject of one attempt's result.
func Inbox(run string, attempt int) string {
	return "akm.inbox." + Token(run) + "." + strconv.Itoa(attempt)
}

// SignOff is the subject on which a worker notes that it has stored all its results for a run.
func SignOff(run, worker string) string {
	return "akm.inbox." + Token(run) + ".worker-" + Token(worker)
}

// InboxOf matches all of a run's results.
func InboxOf(run string) string { return "akm.inbox." + Token(run) + ".*" }

// BlobPart is the subject of one part of a blob.
func BlobPart(run, hash string, part int) string {
	return "akm.blob." + Token(run) + "." + Token(hash) + "." + strconv.Itoa(part)
}

// BlobsOf matches every part of a run's blobs.
func BlobsOf(run string) string { return "akm.blob." + Token(run) + ".>" }

// Entry is the subject of a run's index entry. Scope and ref come first
// because they are few: a lookup by run alone visits each pair of them once,
// however many runs there are.
func Entry(scope, ref, run string) string {
	return "akm.index." + Token(scope) + "." + Token(ref) + "." + prefix(run) + "." + Token(run)
}

// EntryOf matches a run's entry, whatever its scope and ref.
func EntryOf(run string) string { return "akm.index.*.*." + prefix(run) + "." + Token(run) }

// EntriesNear matches the entries of runs whose ids begin as id does.
func EntriesNear(id string) string { return "akm.index.*.*." + prefix(id) + ".*" }

// EntriesIn matches the entries of a scope and a ref, of which an empty one means any.
func EntriesIn(scope, ref string) string {
	if scope == "" && ref == "" {
		return "akm.index.>"
	}
	return "akm.index." + tokenOrAny(scope) + "." + tokenOrAny(ref) + ".>"
}

// Work is the subject of one queued message.
func Work(queue, key string) string { return "akm.queue." + Token(queue) + "." + Token(key) }

// WorkIn matches all of a queue's messages.
func WorkIn(queue string) string { return "akm.queue." + Token(queue) + ".*" }

// QueueIn returns the token of the queue in a subject that Work made.
func QueueIn(subject string) string {
	queue, _, _ := strings.Cut(strings.TrimPrefix(subject, "akm.queue."), ".")
	return queue
}

// Alive is the subject of a process's heartbeat.
func Alive(id string) string { return "akm.alive." + Token(id) }

// Address is the subject that a process listens on.
func Address(address string) string { return "akm.call." + Token(address) }

// IsEntry reports whether a subject belongs to the index.
func IsEntry(subject string) bool { return strings.HasPrefix(subject, "akm.index.") }

// IsStored reports whether a subject is well formed and belongs to a stream on disk.
func IsStored(subject string) bool {
	tokens := strings.Split(subject, ".")
	return len(tokens) > 2 && tokens[0] == "akm" &&
		slices.Contains([]string{"record", "index", "slot", "inbox", "blob", "log"}, tokens[1]) &&
		!slices.ContainsFunc(tokens, func(token string) bool { return !Plain(strings.TrimPrefix(token, "~")) })
}

// RunOf returns the token of the run that a subject belongs to, or that a filter
// is confined to. It is empty if there is none.
func RunOf(subject string) string {
	kind, rest, _ := strings.Cut(strings.TrimPrefix(subject, "akm."), ".")
	var run string
	switch kind {
	case "record", "log", "blob", "inbox":
		run, _, _ = strings.Cut(rest, ".")
	case "index":
		run = rest[strings.LastIndexByte(rest, '.')+1:]
	}
	if run == "*" || run == ">" {
		return ""
	}
	return run
}

func prefix(run string) string { return Token(run[:min(len(run), PrefixLength)]) }

func tokenOrAny(s string) string {
	if s == "" {
		return "*"
	}
	return Token(s)
}
