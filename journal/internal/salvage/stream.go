package salvage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"akm/internal/atomicfile"
)

// Stream is the files of one stream. It is safe for concurrent use.
type Stream struct {
	// Dir is the server's directory for the stream.
	Dir string
	// ParityDir holds the parity of its files.
	ParityDir string
	// Aside is where damaged files are kept.
	Aside string
	// Whole means that Open checks every block.
	Whole bool

	mu     sync.Mutex
	blocks map[int]*blockState
	opened time.Time
	// closed means that the server has stopped.
	closed bool
}

// blockState is what this process knows of a block.
type blockState struct {
	// checked is when the block was last known to be sound.
	checked time.Time
	// protected is the stamp of the block that its parity is known to describe.
	protected Stamp
	// contents describes the protected block. It is read when first needed.
	contents *contents
	// sealed means read-only, and held that the block has a second name.
	sealed, held bool
}

func (s *Stream) state(number int) *blockState {
	if s.blocks == nil {
		s.blocks = map[int]*blockState{}
	}
	if s.blocks[number] == nil {
		s.blocks[number] = &blockState{checked: s.opened}
	}
	return s.blocks[number]
}

const (
	// summaryName is the server's summary of the blocks. Without it, it reads them all as it starts.
	summaryName  = "index.db"
	paritySuffix = ".parity"
	heldSuffix   = ".held"
)

func (s *Stream) blocksDir() string     { return filepath.Join(s.Dir, "msgs") }
func (s *Stream) summaryPath() string   { return filepath.Join(s.blocksDir(), summaryName) }
func (s *Stream) summaryParity() string { return filepath.Join(s.ParityDir, summaryName+paritySuffix) }

func (s *Stream) blockPath(number int) string {
	return filepath.Join(s.blocksDir(), strconv.Itoa(number)+Block)
}

func (s *Stream) parityPath(number int) string {
	return filepath.Join(s.ParityDir, strconv.Itoa(number)+paritySuffix)
}

func (s *Stream) heldPath(number int) string {
	return filepath.Join(s.ParityDir, strconv.Itoa(number)+heldSuffix)
}

// blockName keys the checksums of a block's messages.
func (s *Stream) blockName(number int) string {
	return fmt.Sprintf("%s-%d", filepath.Base(s.Dir), number)
}

// buffers are reused, since a store may have hundreds of 8 MB blocks.
var buffers sync.Pool

// withBlock calls use with the file at path, read as the block of that number.
// The content is valid only during the call.
func (s *Stream) withBlock(path string, number int, use func(*block, Stamp) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	buffer, ok := buffers.Get().(*[]byte)
	if !ok {
		buffer = new([]byte)
	}
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], int(info.Size()))[:info.Size()]
	if _, err := io.ReadFull(f, *buffer); err != nil {
		return err
	}
	return use(&block{content: *buffer, sum: newSum(s.blockName(number))}, Stamp{info.Size(), info.ModTime().UnixNano()})
}

// replace gives one of the server's files new content, all or nothing.
func (s *Stream) replace(path string, content []byte) error {
	draft := filepath.Join(s.ParityDir, "draft")
	if err := writeSynced(draft, content); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return atomicfile.Sync(filepath.Dir(path))
}

// writeParity does not sync. Parity that a power cut has damaged fails its own
// checksum, and is written again.
func (s *Stream) writeParity(path string, encoded []byte) error {
	// Not MkdirAll, which would bring a deleted store's directory back.
	_, _ = os.Mkdir(filepath.Dir(s.ParityDir), 0o700), os.Mkdir(s.ParityDir, 0o700)
	draft := filepath.Join(s.ParityDir, "draft")
	if err := os.WriteFile(draft, encoded, 0o600); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

func writeSynced(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// Inventory describes a stream's blocks, by number.
type Inventory map[int]Stamp

// Stamp changes when a program writes to a file, though not when a disk decays.
type Stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

// take lists the stream's blocks.
func (s *Stream) take() (Inventory, error) {
	inventory := Inventory{}
	files, err := os.ReadDir(s.blocksDir())
	if errors.Is(err, fs.ErrNotExist) {
		return inventory, nil
	}
	for _, f := range files {
		name, isBlock := strings.CutSuffix(f.Name(), Block)
		if number, err := strconv.Atoi(name); isBlock && err == nil {
			info, err := f.Info()
			if errors.Is(err, fs.ErrNotExist) {
				continue // A running server has removed it.
			} else if err != nil {
				return nil, err
			}
			inventory[number] = Stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return inventory, err
}

func (i Inventory) newestFirst() []int {
	return slices.SortedFunc(maps.Keys(i), func(a, b int) int { return b - a })
}
