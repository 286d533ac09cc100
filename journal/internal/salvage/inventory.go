package salvage

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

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
