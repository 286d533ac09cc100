package receipt

import (
	"strconv"
	"testing"
)

func TestAWriterKeepsEveryReceiptWithFewFilesOpen(t *testing.T) {
	w := Writer{Dir: In(t.TempDir())}
	defer w.Close()
	for _, value := range []string{"the first, longer", "second"} {
		for i := range 2 * maxOpen {
			w.Put(strconv.Itoa(i), []byte(value))
		}
		for i := range 2 * maxOpen {
			if got := string(w.Dir.Get(strconv.Itoa(i))); got != value {
				t.Fatalf("receipt %d is %q, want %q", i, got, value)
			}
		}
	}
	if len(w.open) > maxOpen {
		t.Errorf("%d files are open", len(w.open))
	}
}

func TestARemovedReceiptCanBeWrittenAgain(t *testing.T) {
	w := Writer{Dir: In(t.TempDir())}
	defer w.Close()
	w.Put("count", []byte("1"))
	w.Remove("count")
	if got := w.Dir.Get("count"); got != nil {
		t.Fatalf("it is still %q", got)
	}
	w.Put("count", []byte("2"))
	if got := string(w.Dir.Get("count")); got != "2" {
		t.Fatalf("it is %q", got)
	}
}
