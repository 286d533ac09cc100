package execute

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"akm/engine/internal/proctree"
	"akm/ir"
)

// enter settles the attempt's working and scratch directories.
func (a *attempt) enter() error {
	root, err := a.executor.scratch.root()
	if err != nil {
		return err
	}
	a.private = filepath.Join(root, proctree.ID(a.Token))
	if a.dir, err = filepath.Abs(a.Request.Context.Dir); err != nil {
		return fmt.Errorf("finding the working directory: %w", err)
	}
	if a.hasRunner() {
		if err := a.makeTemp(); err != nil {
			return err
		}
	}
	if a.Request.Exec == nil || a.Request.Exec.Cwd == "" {
		return nil
	}
	cwd := a.Request.Exec.Cwd
	if a.hasRunner() && filepath.IsAbs(cwd) {
		a.dir, cwd = a.rootOf(cwd)
	}
	dir, err := resolveInside(a.dir, filepath.Join(a.dir, cwd))
	switch {
	case !filepath.IsLocal(cwd) || errors.Is(err, errOutside):
		return fail(ir.ReasonCwdEscape, "the working directory %q leads outside %s", cwd, a.dir)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the working directory %s does not exist", filepath.Join(a.dir, cwd))
	}
	a.dir = dir
	return err
}

var errOutside = errors.New("it leads outside its bundle")

// resolveInside follows the links in path, which must end up inside root.
func resolveInside(root, path string) (string, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(root, path); err != nil || !filepath.IsLocal(relative) {
		return "", errOutside
	}
	return path, nil
}
