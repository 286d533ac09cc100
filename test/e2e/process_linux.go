package e2e

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// processesWith lists the processes that have a variable, given as NAME=value.
func processesWith(variable string) ([]Process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var list []Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && slices.Contains(procStrings(pid, "environ"), variable) {
			list = append(list, Process{PID: pid, Args: procStrings(pid, "cmdline")})
		}
	}
	return list, nil
}

func procStrings(pid int, file string) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file) // It has ended, or is another user's.
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
