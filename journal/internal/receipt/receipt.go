// Package receipt keeps, beside a store, a second note of writes whose loss the
// store itself could not show. It imports nothing of akm.
//
// A receipt is written after its write was acknowledged, and is never synced.
// So it may be missing or behind, but it never claims more than happened. For
// the same reason a failure to write or read one is no error.
package receipt

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Folder is the name of the receipts' directory in a store's.
const Folder = "receipts"

// A file is a checksum of the rest, the length of the data, and the data.
const headerBytes = 8

// Dir is a directory of receipts. The zero Dir keeps none.
type Dir string

// In returns the receipts of the store in dir.
func In(dir string) Dir { return Dir(filepath.Join(dir, Folder)) }

// Put writes a receipt. Its name may start with one directory.
func (d Dir) Put(name string, data []byte) {
	if fd, ok := d.open(name); ok {
		write(fd, data)
		_ = unix.Close(fd)
	}
}

// open gives a bare descriptor, since an os.File would triple the system calls.
func (d Dir) open(name string) (fd int, ok bool) {
	if d == "" {
		return 0, false
	}
	path := filepath.Join(string(d), name)
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_CLOEXEC
	fd, err := unix.Open(path, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		// Not MkdirAll, which would bring a deleted store's directory back.
		_, _ = os.Mkdir(string(d), 0o700), os.Mkdir(filepath.Dir(path), 0o700)
		fd, err = unix.Open(path, flags, 0o600)
	}
	return fd, err == nil
}

// write overwrites in place, since some file systems flush what is truncated or renamed.
func write(fd int, data []byte) {
	content := append(binary.BigEndian.AppendUint32(make([]byte, 4, headerBytes+len(data)), uint32(len(data))), data...)
	binary.BigEndian.PutUint32(content, crc32.ChecksumIEEE(content[4:]))
	_, _ = unix.Pwrite(fd, content, 0)
}

// Get returns a receipt, or nil if there is no sound one.
func (d Dir) Get(name string) []byte {
	if d == "" {
		return nil
	}
	content, err := os.ReadFile(filepath.Join(string(d), name))
	if err != nil || len(content) < headerBytes {
		return nil
	}
	end := headerBytes + int64(binary.BigEndian.Uint32(content[4:]))
	if end > int64(len(content)) || crc32.ChecksumIEEE(content[4:end]) != binary.BigEndian.Uint32(content) {
		return nil
	}
	return content[headerBytes:end]
}

// Remove deletes a receipt, or a directory of them.
func (d Dir) Remove(name string) {
	if d != "" {
		_ = os.RemoveAll(filepath.Join(string(d), name))
	}
}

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
