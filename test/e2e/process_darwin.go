package e2e

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// processesWith lists the processes that have a variable, given as NAME=value.
func processesWith(variable string) ([]Process, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil, err
	}
	var list []Process
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		// The layout is argc, the program's path, padding, the arguments and the environment.
		data, err := unix.SysctlRaw("kern.procargs2", pid)
		if err != nil || len(data) < 4 {
			continue
		}
		words := strings.FieldsFunc(string(data[4:]), func(r rune) bool { return r == 0 })
		if slices.Contains(words, variable) {
			argc := int(binary.NativeEndian.Uint32(data))
			list = append(list, Process{PID: pid, Args: words[1:min(1+argc, len(words))]})
		}
	}
	return list, nil
}
