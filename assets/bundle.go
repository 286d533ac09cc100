package assets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"akm/internal/diag"
)

// Adapter names the format that a bundle's files are written in.
type Adapter string

// The adapters.
const (
	AKM                  Adapter = "akm"
	adapterClaude        Adapter = "claude"
	adapterOpenCode      Adapter = "opencode"
	adapterDotenv        Adapter = "dotenv"
	adapterFlatWorkflows Adapter = "akm-workflow"
	adapterFlatTasks     Adapter = "akm-task"
)

// native reports whether the files belong to another tool.
func (a Adapter) native() bool { return a == adapterClaude || a == adapterOpenCode }

// Bundle is a named directory of assets.
type Bundle struct {
	Name string
	// Root is absolute and has no symlink in it. It is empty for the built-in bundle.
	Root     string
	Writable bool
	// ThirdParty marks a bundle that was installed rather than written by the user.
	ThirdParty bool

	// adapter is empty where only the root's files can tell, which a lookup
	// must not wait for.
	adapter Adapter
	// named is a file that the user gave by path and that a symlink puts outside
	// Root. linked is the directory of the bundle that it is really in.
	named, linked string
}

// OpenBundle returns the bundle at dir, which must exist. An empty adapter is
// detected.
func OpenBundle(name, dir string, adapter Adapter) (*Bundle, error) {
	if adapter != "" && !slices.Contains([]Adapter{AKM, adapterClaude, adapterOpenCode, adapterDotenv, adapterFlatWorkflows, adapterFlatTasks}, adapter) {
		return nil, diag.Errorf(diag.InvalidConfig, "bundle %q has the adapter %q, which holds nothing that akm can run", name, adapter).
			WithHint("Use akm, claude, opencode, dotenv, akm-workflow or akm-task.")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, diag.Errorf(diag.BundleNotFound, "bundle %q: %w", name, err)
	}
	root, err := filepath.EvalSymlinks(dir)
	if err != nil || !isDir(root) {
		return nil, diag.Errorf(diag.BundleNotFound, "bundle %q: %s is not a directory", name, dir).
			WithHint("Create it, or correct the bundle's path.")
	}
	if adapter == "" {
		adapter = detectNative(dir)
	}
	return &Bundle{Name: name, Root: root, Writable: true, adapter: adapter}, nil
}

// detectNative takes dir as it was spelled, since .claude is often a symlink.
func detectNative(dir string) Adapter {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) })
	}
	switch name := filepath.Base(dir); {
	case name == ".claude":
		return adapterClaude
	case name == ".opencode", strings.HasSuffix(dir, "/.config/opencode"):
		return adapterOpenCode
	case has("CLAUDE.md", ".claude-plugin") && has("commands", "agents", "skills"):
		return adapterClaude
	case has("opencode.json", "opencode.jsonc"),
		has("AGENTS.md") && has("commands", "agents", "skills", "command", "agent", "skill"):
		return adapterOpenCode
	}
	return ""
}

// Adapter returns the bundle's format. Detecting it may read the root's files.
func (b *Bundle) Adapter() Adapter {
	if b.adapter != "" {
		return b.adapter
	}
	entries, _ := os.ReadDir(b.Root) // An unreadable root is reported by List.
	holds := func(kind Kind) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			_, ok := b.flatAsset(kind, e.Name())
			return ok
		})
	}
	dirs := slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return !e.IsDir() || e.Name() == ".git" })
	switch {
	case len(dirs) > 0 && !slices.ContainsFunc(dirs, func(e fs.DirEntry) bool { return e.Name() != "env" && e.Name() != "secrets" }):
		return adapterDotenv
	case holds(Workflows):
		return adapterFlatWorkflows
	case holds(Tasks):
		return adapterFlatTasks
	}
	return AKM
}

// contain returns where a file of the bundle really is: a directory, which is
// Root unless the user's path led elsewhere, and a path inside that.
func (b *Bundle) contain(file string) (dir, inside string, err error) {
	path := filepath.Join(b.Root, file)
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", "", err
	}
	dirs := []string{b.Root}
	if kind := (Ref{ID: file}).Kind(); b.linked != "" && (file == b.named || kind != Env && kind != Secrets) {
		dirs = append(dirs, b.linked)
	}
	for _, dir := range dirs {
		if inside, err := filepath.Rel(dir, target); err == nil && filepath.IsLocal(inside) {
			return dir, inside, nil
		}
	}
	return "", "", diag.Errorf(diag.PathEscape, "%s leads out of bundle %q through a symlink", path, b.Name).
		WithHint("Give the file's path instead of a ref, move it into the bundle, or add the directory that holds it as a bundle of its own.")
}

// following returns the bundle as it is for a file that the user gave by path.
// If a symlink leads that file elsewhere, as into a dotfiles repository, the
// files that it refers to may be there too.
func (b *Bundle) following(kind Kind, file string) *Bundle {
	if _, _, err := b.contain(file); diag.CodeOf(err) != diag.PathEscape {
		return b
	}
	target, err := filepath.EvalSymlinks(filepath.Join(b.Root, file))
	if err != nil {
		return b
	}
	follower := *b
	follower.named, follower.linked = file, rootOf(kind, target)
	return &follower
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// absent reports whether err means that there is no such file.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}
