package assets

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// BuiltinName is the bundle that is part of the program.
const BuiltinName = "builtin"

//go:embed builtin
var embedded embed.FS

// builtin has no Root. Only a qualified ref finds it, so it hides nothing of the user's.
var builtin = &Bundle{Name: BuiltinName, adapter: AKM}

// BuiltinFiles returns the built-in bundle's tree.
func BuiltinFiles() fs.FS {
	tree, _ := fs.Sub(embedded, BuiltinName) // The name is a valid path.
	return tree
}

// Builtin returns the built-in bundle, or nil if the user has one of that name.
func (l *Library) Builtin() *Bundle {
	if l.Unavailable[BuiltinName] != nil || slices.ContainsFunc(l.Bundles, func(b *Bundle) bool { return b.Name == BuiltinName }) {
		return nil
	}
	return builtin
}

// ReadPath returns the bytes at an Asset's Path, which may be that of a built-in one.
func ReadPath(name string) ([]byte, error) {
	if file, ok := strings.CutPrefix(name, BuiltinName+"//"); ok {
		return fs.ReadFile(BuiltinFiles(), file)
	}
	return os.ReadFile(name)
}

func listBuiltin(kind Kind) (all []Asset) {
	entries, _ := fs.ReadDir(BuiltinFiles(), string(kind)) // It has only some kinds.
	for _, entry := range entries {
		file := path.Join(string(kind), entry.Name())
		if id, ok := kind.idOf(file); ok {
			all = append(all, Asset{Bundle: builtin, Kind: kind, ID: id, File: file})
		}
	}
	return all
}

func findBuiltin(kind Kind, id string) (Asset, bool) {
	for _, asset := range listBuiltin(kind) {
		if asset.ID == id || path.Base(asset.ID) == id {
			return asset, true
		}
	}
	return Asset{}, false
}

// builtinHint is for a ref that was not found, and is empty if no built-in asset can be meant.
func (l *Library) builtinHint(kind Kind, ref Ref) string {
	if _, exists := findBuiltin(kind, ref.ID); l.Builtin() == nil || ref.Bundle != BuiltinName && !exists {
		return ""
	} else if exists {
		return "The built-in one is " + BuiltinName + "//" + path.Base(ref.ID) + "."
	}
	var names []string
	for _, asset := range listBuiltin(Workflows) {
		names = append(names, path.Base(asset.ID))
	}
	return "The built-in bundle has the workflows " + strings.Join(names, ", ") + "."
}

//go:embed models.json
var builtInModels string

// BuiltInModels returns the text of the model map that akm ships with.
func BuiltInModels() string { return builtInModels }
