package assets

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"akm/internal/diag"
)

// find looks for one id, which may leave out the kind's directory. It probes
// the few files that could hold it, so its cost is the same in any bundle.
func (b *Bundle) find(kind Kind, id string) (Asset, bool, error) {
	if b == builtin {
		asset, ok := findBuiltin(kind, id)
		return asset, ok, nil
	}
	dirs, name := kind.dirs(), id
	if dir, rest, nested := strings.Cut(id, "/"); nested && kindOfDir(dir) == kind {
		dirs, name = dirs[slices.Index(dirs, dir):], rest
	}
	for _, dir := range dirs {
		files, err := b.existing(kind, dir+"/"+name)
		if err != nil {
			return Asset{}, false, err
		}
		if len(files) > 0 {
			return b.only(kind, dir+"/"+name, files)
		}
	}
	if kind == Commands {
		return b.findSkill(name)
	}
	if kind == Workflows {
		files, err := b.existing(Tasks, "tasks/"+name)
		if err != nil {
			return Asset{}, false, err
		}
		if len(files) > 0 && b.sniff(files[0]) == Workflows {
			return b.only(kind, "workflows/"+name, files)
		}
	}
	if (kind != Workflows && kind != Tasks) || strings.Contains(name, "/") {
		return Asset{}, false, nil
	}
	files, err := b.existing(kind, name)
	if err != nil {
		return Asset{}, false, err
	}
	return b.only(kind, name, slices.DeleteFunc(files, func(file string) bool {
		_, ok := b.flatAsset(kind, file)
		return !ok
	}))
}

// existing returns the files that spell an id. An ending with capitals is tried
// last, since some file systems would give the same file again.
func (b *Bundle) existing(kind Kind, id string) ([]string, error) {
	var candidates []string
	for _, ext := range kind.extensions() {
		candidates = append(candidates, id+ext)
	}
	if kind == Env && path.Base(id) == "default" {
		candidates = append(candidates, path.Dir(id)+"/.env")
	}
	if files, err := b.probe(kind, candidates); err != nil || files != nil || !isDir(filepath.Join(b.Root, path.Dir(id))) {
		return files, err
	}
	candidates = nil
	for _, ext := range kind.extensions() {
		for _, form := range spellings(ext)[1:] {
			candidates = append(candidates, id+form)
		}
	}
	return b.probe(kind, candidates)
}

// probe returns the candidates that are files.
func (b *Bundle) probe(kind Kind, candidates []string) ([]string, error) {
	var files []string
	for _, candidate := range candidates {
		if _, ok := kind.idOf(candidate); !ok && kind != Scripts {
			continue
		}
		// Ids are NFC, but a file that came from macOS may be named in NFD.
		for _, file := range slices.Compact([]string{candidate, norm.NFD.String(candidate)}) {
			dir, inside, err := b.contain(file)
			if absent(err) {
				continue
			}
			if err != nil {
				return nil, unreadable(filepath.Join(b.Root, file), err)
			}
			if info, err := os.Stat(filepath.Join(dir, inside)); err == nil && !info.IsDir() {
				files = append(files, file)
			}
			break
		}
	}
	return files, nil
}

// only returns the asset if exactly one file has its id.
func (b *Bundle) only(kind Kind, id string, files []string) (Asset, bool, error) {
	switch len(files) {
	case 0:
		return Asset{}, false, nil
	case 1:
		return Asset{Bundle: b, Kind: kind, ID: id, File: files[0]}, true, nil
	}
	return Asset{}, false, diag.Errorf(diag.InvalidFlagValue, "%s//%s is ambiguous: it names %s", b.Name, id, strings.Join(files, " and ")).
		WithHint("Rename one of the files.")
}

// flatAsset returns the workflow or task that a file in the root is, if it is one.
func (b *Bundle) flatAsset(kind Kind, file string) (Asset, bool) {
	id, ok := kind.idOf(file)
	if !ok || b.adapter.native() {
		return Asset{}, false
	}
	// Where config names the adapter, a broken file is still one of its assets.
	declared := kind == Tasks && b.adapter == adapterFlatTasks
	if found := b.sniff(file); found != kind && (!declared || found != "") {
		return Asset{}, false
	}
	return Asset{Bundle: b, Kind: kind, ID: norm.NFC.String(id), File: file}, true
}
