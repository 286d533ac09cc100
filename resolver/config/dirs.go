package config

import (
	"os"
	"path/filepath"
	"strings"

	"akm/internal/diag"
)

// Dirs holds absolute paths. None of them has to exist.
type Dirs struct {
	Config, Data, Cache, State string
	// Home is what "~" stands for. It is empty if HOME is not set.
	Home string
	// Bundle is AKM_BUNDLE_DIR, or empty.
	Bundle string
}

// DirsFromEnv finds each directory: AKM_*_DIR, else XDG_*_HOME, else under HOME.
func DirsFromEnv() (Dirs, error) {
	cwd, _ := os.Getwd() // Only a relative setting needs it.
	d := Dirs{Home: os.Getenv("HOME")}
	if dir := os.Getenv("AKM_BUNDLE_DIR"); dir != "" {
		d.Bundle = d.Abs(cwd, dir)
	}
	for _, use := range []struct {
		dir             *string
		name, underHome string
	}{
		{&d.Config, "CONFIG", ".config"},
		{&d.Data, "DATA", ".local/share"},
		{&d.Cache, "CACHE", ".cache"},
		{&d.State, "STATE", ".local/state"},
	} {
		override, xdg := os.Getenv("AKM_"+use.name+"_DIR"), os.Getenv("XDG_"+use.name+"_HOME")
		switch {
		case override != "":
			*use.dir = d.Abs(cwd, override)
		case xdg != "":
			*use.dir = filepath.Join(d.Abs(cwd, xdg), "akm")
		case d.Home != "":
			*use.dir = filepath.Join(d.Abs(cwd, d.Home), use.underHome, "akm")
		default:
			return Dirs{}, diag.Errorf(diag.InvalidConfig, "HOME is not set, so akm has no %s directory.", strings.ToLower(use.name)).
				WithHint("Set HOME or AKM_%s_DIR.", use.name)
		}
	}
	return d, nil
}

// Abs expands a leading "~" in path, and resolves a relative path against base.
func (d Dirs) Abs(base, path string) string {
	if d.Home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = d.Home + path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// ConfigFile is the path of config.json.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.json") }

// ModelsFile is the path of the user's models.json.
func (d Dirs) ModelsFile() string { return filepath.Join(d.Config, "models.json") }

// Journal is the directory of the embedded store and its locks.
func (d Dirs) Journal() string { return filepath.Join(d.Data, "journal") }

// TaskLogs is the directory that has a folder of logs for each task.
func (d Dirs) TaskLogs() string { return filepath.Join(d.Cache, "tasks", "logs") }
