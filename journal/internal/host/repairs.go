package host

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// repairsPath lists the repairs that nobody has been told of, a file to a line.
func repairsPath(dir string) string { return filepath.Join(dir, "repaired") }

func (h *host) noteRepair(paths ...string) {
	for _, path := range paths {
		h.log.Warnf("%s was damaged, and is repaired", path)
		// The error is ignored, since the repair is in the host's log too.
		if f, err := os.OpenFile(repairsPath(h.dir), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			_, _ = fmt.Fprintln(f, strings.TrimPrefix(path, filepath.Clean(h.dir)+"/"))
			_ = f.Close()
		}
	}
}

// TakeRepairs returns the files that were repaired since the last call, by any process.
func TakeRepairs(dir string) (paths []string) {
	taken := repairsPath(dir) + "." + rand.Text()
	if os.Rename(repairsPath(dir), taken) != nil {
		return nil
	}
	defer os.Remove(taken)
	content, _ := os.ReadFile(taken)
	for name := range strings.FieldsSeq(string(content)) {
		paths = append(paths, filepath.Join(dir, name))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// formatCopyPath holds what the format file does. Whoever raises the format
// must change this file first.
func formatCopyPath(dir string) string { return filepath.Join(parityDir(dir), "format") }

func copyFormat(dir string) error {
	want := fmt.Appendln(nil, format)
	if found, _ := os.ReadFile(formatCopyPath(dir)); bytes.Equal(found, want) {
		return nil
	}
	return errors.Join(os.MkdirAll(parityDir(dir), 0o700), os.WriteFile(formatCopyPath(dir), want, 0o600))
}

// repairFormat writes the format file again if its copy has this version's
// format, and the file has no number or one that is a bit away from it.
func repairFormat(dir string) (repaired bool, err error) {
	want := fmt.Appendln(nil, format)
	found, err := os.ReadFile(formatPath(dir))
	if err != nil || bytes.Equal(found, want) {
		return false, nil //nolint:nilerr // checkFormat reports it.
	}
	if copied, _ := os.ReadFile(formatCopyPath(dir)); !bytes.Equal(copied, want) {
		return false, nil
	}
	if n, err := strconv.ParseUint(string(bytes.TrimSpace(found)), 10, 64); err == nil && n != format && bits.OnesCount64(n^format) > 1 {
		return false, nil
	}
	return true, writeFormat(dir)
}
