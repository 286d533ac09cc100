package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"akm/internal/diag"
)

// handedOverVar holds a command's name, then the programs it has been through,
// one a line. A copy of this program, or a wrapper around it, hands the command
// further on and never back. Other commands that those programs run start afresh.
const handedOverVar = "AKM_HANDED_OVER"

// handOver replaces this process with the next akm on PATH, for a command that
// this program lacks. It returns nil if there is none.
func handOver(command string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tried := []string{self}
	if rest, ok := strings.CutPrefix(os.Getenv(handedOverVar), command+"\n"); ok {
		tried = append(tried, strings.Split(rest, "\n")...)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		next, err := exec.LookPath(filepath.Join(dir, "akm"))
		if err != nil || slices.ContainsFunc(tried, func(path string) bool { return sameFile(path, next) }) {
			continue
		}
		if err = os.Setenv(handedOverVar, strings.Join(slices.Concat([]string{command, next}, tried), "\n")); err == nil {
			err = syscall.Exec(next, append([]string{next}, args...), os.Environ())
		}
		return diag.Errorf(diag.UnknownCommand, "`%s` is not built in, and %s could not be run for it: %w", command, next, err)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
