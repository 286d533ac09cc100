package tasksync

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"akm/internal/cron"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler/backend"
)

// LogDir holds what akm itself printed when each row last fired.
func LogDir(dirs config.Dirs) string { return filepath.Join(dirs.State, "scheduler-logs") }

// Program returns the path that new rows run. It is the one that akm was called
// by, since a package manager's symlink outlives the file that it leads to.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil {
		a, _ := os.Stat(called) // A file that cannot be read is not the same file.
		b, _ := os.Stat(self)
		if os.SameFile(a, b) {
			return filepath.Abs(called)
		}
	}
	return self, nil
}

func (s *State) render(b resolver.Binding, program string, env []string) (backend.Entry, error) {
	schedule, err := cron.Parse(b.Cron)
	if err != nil {
		return backend.Entry{}, fmt.Errorf("schedule %q: %w", b.Cron, err)
	}
	args := []string{"workflow", "run", b.Ref, "--scheduled"}
	if b.Kind == ir.KindTask {
		args = []string{"task", "run", b.Name, "--bundle", b.Bundle, "--scheduled"}
	}
	for _, flag := range b.Flags() {
		switch {
		case flag.Name == "param": // The one flag of `task run` that an input may be named after.
			args = append(args, "--param", "param="+flag.Value)
		case strings.HasPrefix(flag.Value, "-"):
			args = append(args, "--"+flag.Name+"="+flag.Value)
		default:
			args = append(args, "--"+flag.Name, flag.Value)
		}
	}
	return s.Backend.Render(backend.Row{
		ID: b.ID, Schedule: schedule, Args: args, Env: env, Log: filepath.Join(LogDir(s.Config.Dirs), b.ID+".log"),
		Origin: backend.Origin{Ref: b.Ref, BundleDir: b.BundleDir, ConfigDir: s.Config.Dirs.Config, Program: program},
	})
}
