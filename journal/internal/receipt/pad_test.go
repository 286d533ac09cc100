package receipt

import (
	"strconv"
	"testing"
)

func TestAPadKeepsEveryReceiptWithFewFilesOpen(t *testing.T) {
	p := Pad{Dir: In(t.TempDir())}
	defer p.Close()
	for _, value := range []string{"the first, longer", "second"} {
		for i := range 2 * maxOpen {
			p.Put(strconv.Itoa(i), []byte(value))
		}
		for i := range 2 * maxOpen {
			if got := string(p.Dir.Get(strconv.Itoa(i))); got != value {
				t.Fatalf("receipt %d is %q, want %q", i, got, value)
			}
		}
	}
	if len(p.open) > maxOpen {
		t.Errorf("%d files are open", len(p.open))
	}
}

func TestARemovedReceiptCanBeWrittenAgain(t *testing.T) {
	p := Pad{Dir: In(t.TempDir())}
	defer p.Close()
	p.Put("count", []byte("1"))
	p.Remove("count")
	if got := p.Dir.Get("count"); got != nil {
		t.Fatalf("it is still %q", got)
	}
	p.Put("count", []byte("2"))
	if got := string(p.Dir.Get("count")); got != "2" {
		t.Fatalf("it is %q", got)
	}
}
