package receipt

import (
	"sync"

	"golang.org/x/sys/unix"
)

// maxOpen leaves most of a process's descriptors for other uses.
const maxOpen = 256

// Pad keeps open the receipts that are written over and over. One that another
// process removes stays missing until this one has removed it too.
type Pad struct {
	Dir Dir

	mu   sync.Mutex
	open map[string]int
}

// Put is Dir.Put.
func (p *Pad) Put(name string, data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fd, ok := p.open[name]
	if !ok {
		if fd, ok = p.Dir.open(name); !ok {
			return
		}
		p.keep(name, fd)
	}
	write(fd, data)
}

func (p *Pad) keep(name string, fd int) {
	if p.open == nil {
		p.open = map[string]int{}
	}
	for other := range p.open {
		if len(p.open) < maxOpen {
			break
		}
		p.release(other)
	}
	p.open[name] = fd
}

func (p *Pad) release(name string) {
	if fd, ok := p.open[name]; ok {
		_ = unix.Close(fd)
		delete(p.open, name)
	}
}

// Remove is Dir.Remove.
func (p *Pad) Remove(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release(name)
	p.Dir.Remove(name)
}

// Close closes the files, and leaves them in place.
func (p *Pad) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name := range p.open {
		p.release(name)
	}
}
