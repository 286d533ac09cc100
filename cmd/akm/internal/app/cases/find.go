package cases

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/testcase"
	"akm/internal/diag"
)

// Folder holds a bundle's cases.
const Folder = "tests"

// File is a case that has not been parsed.
type File struct {
	Path string
	Data []byte
	// bundle is set for a built-in case.
	bundle *assets.Bundle
}

// Find returns the file at an absolute path, or the cases at any depth of that
// folder. Others has the YAML files there that are no cases.
func Find(name string) (files []File, others []string, err error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
	case info.IsDir():
		files, others, err = walk(os.DirFS(name), ".", func(file string) string { return filepath.Join(name, file) })
	default:
		var data []byte
		data, err = read(os.DirFS(filepath.Dir(name)), filepath.Base(name))
		files = []File{{Path: name, Data: data}}
	}
	if err != nil {
		return nil, nil, diag.Errorf(diag.FileNotFound, "cannot read the cases at %s: %w", name, err).WithHint("Name a case's file, or a folder of them.")
	}
	return files, others, nil
}

// Builtin returns the cases of a built-in workflow, or all of them for an empty name.
func Builtin(library *assets.Library, name string) ([]File, error) {
	folder := Folder
	if name != "" {
		asset, err := library.Find(assets.Workflows, assets.BuiltinName+"//"+name, assets.Scope{})
		if err != nil {
			return nil, err
		}
		folder = path.Join(Folder, path.Base(asset.ID))
	}
	files, _, err := walk(assets.BuiltinFiles(), folder, func(file string) string { return assets.BuiltinName + "//" + file })
	for i := range files {
		files[i].bundle = library.Builtin()
	}
	return files, err
}

func walk(tree fs.FS, folder string, pathOf func(string) string) (files []File, others []string, err error) {
	err = fs.WalkDir(tree, folder, func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != folder && (entry.Name()[0] == '.' || entry.Name() == "node_modules")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil, hidden, entry.IsDir(), !slices.Contains([]string{".yml", ".yaml"}, strings.ToLower(path.Ext(name))):
			return err
		}
		data, err := read(tree, name)
		if testcase.Recognize(data) {
			files = append(files, File{Path: pathOf(name), Data: data})
		} else {
			others = append(others, pathOf(name))
		}
		return err
	})
	return files, others, err
}

// read stops one byte past the limit, which is enough for the parser to refuse the file.
func read(tree fs.FS, name string) ([]byte, error) {
	f, err := tree.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, testcase.MaxBytes+1))
}
