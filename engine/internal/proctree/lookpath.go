package proctree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// defaultPath serves an environment that has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// ProgramError says that a program is missing or cannot be executed, whatever it is given.
type ProgramError struct{ error }

// LookPath finds a program as a shell with this environment and working
// directory would. exec.LookPath knows only those of the calling process.
func LookPath(name string, env []string, dir string) (string, error) {
	inDir := func(path string) string {
		if filepath.IsAbs(path) || dir == "" {
			return path
		}
		return dir + "/" + path
	}
	if strings.Contains(name, "/") {
		return inDir(strings.TrimPrefix(name, "./")), nil
	}
	search := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for folder := range strings.SplitSeq(search, ":") {
		path := inDir(filepath.Join(folder, name))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", &ProgramError{fmt.Errorf("program %q was not found in PATH=%s", name, search)}
}
