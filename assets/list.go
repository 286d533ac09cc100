package assets

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"akm/internal/diag"
)

// List returns the bundle's assets of one kind, sorted by id, and a fault for
// each file that looks meant as one but cannot be. Nothing stops it early.
func (b *Bundle) List(kind Kind) ([]Asset, []diag.Diagnostic) {
	if b == builtin {
		return listBuiltin(kind), nil
	}
	l := &listing{bundle: b, kind: kind}
	for _, dir := range kind.dirs() {
		l.walk(dir, nil, l.add)
	}
	if kind == Commands {
		l.addSkills()
	}
	if kind == Workflows {
		// Faults under tasks/ belong to the listing of tasks.
		(&listing{bundle: b}).walk("tasks", nil, func(file string) {
			if id, ok := Tasks.idOf(file); ok && b.sniff(file) == Workflows {
				l.keep("workflows"+strings.TrimPrefix(id, "tasks"), file)
			}
		})
	}
	if kind == Workflows || kind == Tasks {
		for _, entry := range l.entries(".") {
			if asset, ok := b.flatAsset(kind, entry.Name()); ok {
				l.assets = append(l.assets, asset)
			}
		}
	}
	slices.SortStableFunc(l.assets, func(x, y Asset) int { return cmp.Compare(x.ID, y.ID) })
	for i := 1; i < len(l.assets); i++ {
		if first, second := l.assets[i-1], l.assets[i]; first.ID == second.ID {
			l.fault(second.File, "ambiguous-ref", "this file has the same ref as "+first.File, "Rename one of them.")
		}
	}
	return l.assets, l.faults
}

type listing struct {
	bundle *Bundle
	kind   Kind
	// skills stops the walk at a skill's folder.
	skills bool
	assets []Asset
	faults []diag.Diagnostic
}

func (l *listing) add(file string) {
	id, ok := l.kind.idOf(file)
	// Claude and OpenCode projects keep files of other tools in such directories.
	foreign := l.bundle.adapter.native() && (l.kind == Workflows || l.kind == Tasks)
	switch {
	case foreign && (!ok || l.bundle.sniff(file) != l.kind):
	case l.kind == Tasks && extension(file) == ".yaml":
		l.fault(file, "task-extension", `a file ending in ".yaml" is never read as a task`, `Rename it to end in ".yml".`)
	case !ok, l.kind == Tasks && l.bundle.sniff(file) == Workflows:
	default:
		l.keep(id, file)
	}
}

func (l *listing) keep(id, file string) {
	l.assets = append(l.assets, Asset{Bundle: l.bundle, Kind: l.kind, ID: norm.NFC.String(id), File: file})
}

// walk visits the files at or under name, following symlinks that stay in the
// bundle. above holds the directories that led here, to stop a loop.
func (l *listing) walk(name string, above []string, visit func(file string)) {
	dir, inside, err := l.bundle.contain(name)
	switch {
	case absent(err) && above == nil:
		return
	case diag.CodeOf(err) == diag.PathEscape:
		l.fault(name, "path-escape", "this symlink leads out of the bundle", "Move its target into the bundle.")
		return
	case err != nil:
		l.fault(name, "unreadable", err.Error(), "")
		return
	case !isDir(filepath.Join(dir, inside)):
		if above != nil {
			visit(name)
		}
		return
	case slices.Contains(above, inside):
		return
	}
	if l.skills && above != nil {
		if file := skillIn(filepath.Join(dir, inside)); file != "" {
			l.walk(name+"/"+filepath.Base(file), above, visit)
			return
		}
	}
	for _, entry := range l.entries(name) {
		file := name + "/" + entry.Name()
		switch {
		case entry.Name() == "node_modules", entry.Name()[0] == '.' && entry.Name() != ".env":
		case entry.IsDir(), entry.Type() == os.ModeSymlink:
			l.walk(file, append(above, inside), visit)
		default:
			visit(file)
		}
	}
}

func (l *listing) entries(dir string) []os.DirEntry {
	entries, err := os.ReadDir(filepath.Join(l.bundle.Root, dir))
	if err != nil {
		l.fault(dir, "unreadable", err.Error(), "")
	}
	return entries
}

func (l *listing) fault(file, code, message, remedy string) {
	l.faults = append(l.faults, diag.Diagnostic{Path: filepath.Join(l.bundle.Root, file), Code: code, Message: message, Remedy: remedy})
}
