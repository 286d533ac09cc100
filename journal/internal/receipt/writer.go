package receipt

import (
	"sync"

	"golang.org/x/sys/unix"
)

// maxOpen leaves most of a process's descriptors for other uses.
const maxOpen = 256

// Writer keeps open the receipts that are written over and over. One that another
// process removes stays missing until this one has removed it too.
type Writer struct {
	Dir Dir

	mu   sync.Mutex
	open map[string]int
}

// Put is Dir.Put.
func (w *Writer) Put(name string, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fd, ok := w.open[name]
	if !ok {
		if fd, ok = w.Dir.open(name); !ok {
			return
		}
		w.keep(name, fd)
	}
	write(fd, data)
}

func (w *Writer) keep(name string, fd int) {
	if w.open == nil {
		w.open = map[string]int{}
	}
	for other := range w.open {
		if len(w.open) < maxOpen {
			break
		}
		w.release(other)
	}
	w.open[name] = fd
}

func (w *Writer) release(name string) {
	if fd, ok := w.open[name]; ok {
		_ = unix.Close(fd)
		delete(w.open, name)
	}
}

// Remove is Dir.Remove.
func (w *Writer) Remove(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(name)
	w.Dir.Remove(name)
}

// Close closes the files, and leaves them in place.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.open {
		w.release(name)
	}
}
