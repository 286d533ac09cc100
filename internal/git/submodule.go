package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// startRef marks the commit that a submodule was created at, which exists elsewhere too.
const startRef = "refs/remotes/akm/start"

// addSubmodules checks out the submodules among the entries of a new checkout.
func (c command) addSubmodules(ctx context.Context, source string, entries map[string]entry) error {
	for path, e := range entries {
		if e.mode != gitlink {
			continue
		}
		inner := c.in(filepath.Join(c.dir, path))
		if err := c.cloneSubmodule(ctx, filepath.Join(source, path), path, e.id); err != nil {
			return fmt.Errorf("checking out the submodule %s: %w", path, err)
		}
		if !exists(filepath.Join(inner.dir, ".git")) {
			continue
		}
		if err := inner.run(ctx, "update-ref", startRef, "HEAD"); err != nil {
			return err
		}
		nested, err := inner.entries(ctx)
		if err != nil {
			return err
		}
		if err := inner.addSubmodules(ctx, filepath.Join(source, path), nested); err != nil {
			return err
		}
	}
	return nil
}

// cloneSubmodule prefers the user's copy, which needs no network and has the commits that are not pushed.
func (c command) cloneSubmodule(ctx context.Context, source, path, id string) error {
	if exists(filepath.Join(source, ".git")) {
		if found, _ := c.in(source).resolve(ctx, id); found != "" {
			inner := c.in(filepath.Join(c.dir, path))
			if err := c.run(ctx, "clone", "--quiet", "--no-checkout", "--origin=origin", source, inner.dir); err != nil {
				return err
			}
			if err := inner.run(ctx, "checkout", "--quiet", "--detach", id); err != nil {
				return err
			}
			if url, _ := c.in(source).text(ctx, "config", "remote.origin.url"); url != "" {
				return inner.run(ctx, "config", "remote.origin.url", url)
			}
			return nil
		}
	}
	// A repository that was committed by accident is not declared, and stays empty as in a clone.
	declared, err := c.list(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if err != nil && !saidNo(err) {
		return err
	}
	if !slices.ContainsFunc(declared, func(record string) bool { return strings.HasSuffix(record, "\n"+path) }) {
		return nil
	}
	// Unlike --init, this setting leaves the configuration that the user's checkout shares as it is.
	return c.with("submodule.active=.").run(ctx, literally([]string{path}, "submodule", "--quiet", "update")...)
}

// submoduleWork returns the paths of what would be lost with the submodules in an index.
func (c command) submoduleWork(ctx context.Context) (paths []string, err error) {
	entries, err := c.entries(ctx)
	if err != nil {
		return nil, err
	}
	for path, e := range entries {
		if e.mode != gitlink {
			continue
		}
		inner := command{dir: filepath.Join(c.dir, path), locks: c.locks}
		if !exists(filepath.Join(inner.dir, ".git")) {
			if files, _ := os.ReadDir(inner.dir); len(files) > 0 {
				paths = append(paths, path)
			}
			continue
		}
		commits, err := inner.text(ctx, "rev-list", "-1", "--all", "--not", "--remotes", "--tags")
		if err != nil {
			return nil, err
		}
		if commits != "" {
			paths = append(paths, path)
		}
		files, err := inner.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=normal")
		if err != nil {
			return nil, err
		}
		for _, record := range files {
			paths = append(paths, path+"/"+record[3:])
		}
		nested, err := inner.submoduleWork(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range nested {
			paths = append(paths, path+"/"+name)
		}
	}
	return paths, nil
}
