package journal

import (
	"encoding/binary"
	"path/filepath"
	"strconv"

	"akm/journal/internal/layout"
)

// The names of receipts. No token has a dot, so they cannot collide.
func countReceipt(run string) string  { return layout.Token(run) + ".count" }
func inboxReceipts(run string) string { return layout.Token(run) + ".inbox" }
func slotReceipt(key string) string   { return layout.Token(key) + ".slot" }

func inboxReceipt(run string, attempt int) string {
	return filepath.Join(inboxReceipts(run), strconv.Itoa(attempt))
}

// noteCount covers the records that follow a run's indexed head.
func (j *Journal) noteCount(run string, count uint64) {
	j.counts.Put(countReceipt(run), binary.BigEndian.AppendUint64(nil, count))
}

// notedCount returns a number of records that the run is known to have had.
func (j *Journal) notedCount(run string) uint64 {
	if noted := j.receipts.Get(countReceipt(run)); len(noted) == 8 {
		return binary.BigEndian.Uint64(noted)
	}
	return 0
}

func (j *Journal) noteSlot(key string, s Slot) {
	j.receipts.Put(slotReceipt(key), append(binary.BigEndian.AppendUint64(nil, s.Seq), s.Run...))
}

func (j *Journal) notedSlot(key string) Slot {
	if noted := j.receipts.Get(slotReceipt(key)); len(noted) > 8 {
		return Slot{Run: string(noted[8:]), Seq: binary.BigEndian.Uint64(noted)}
	}
	return Slot{}
}
