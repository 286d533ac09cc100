package app

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"akm/resolver"
)

// Scope returns the directory whose runs belong together: the nearest one
// above with .akm/config.json, else the git root, else the working bundle if we
// are inside it, else the current directory.
func (a *App) Scope() (string, error) {
	cwd, err := filepath.EvalSymlinks(a.Dir)
	if err != nil {
		return "", fmt.Errorf("finding the current directory: %w", err)
	}
	for _, marker := range []string{".akm/config.json", ".git"} {
		for dir, below := cwd, ""; dir != below; dir, below = filepath.Dir(dir), dir {
			if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
				return dir, nil
			}
		}
	}
	if root := a.workingBundleRoot(); root != "" && strings.HasPrefix(cwd+"/", root+"/") {
		return root, nil
	}
	return cwd, nil
}

// workingBundleRoot is empty if there is no such bundle, or no usable config.
func (a *App) workingBundleRoot() string {
	cfg, err := a.LoadConfig()
	if err != nil {
		return ""
	}
	if working := resolver.New(cfg).Library().Working; working != nil {
		return working.Root
	}
	return ""
}
