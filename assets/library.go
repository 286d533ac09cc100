package assets

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
)

// Library is the registered bundles. Its zero value has none, and still finds
// files by path.
type Library struct {
	// Bundles are in lookup order. A bundle's components share its name.
	Bundles []*Bundle
	// Unavailable says, by name, why a configured bundle is not among them.
	Unavailable map[string]error
	// Working is the bundle that new files go to. It is nil if there is none.
	Working *Bundle
	// WorkingErr is set if the working bundle's directory is missing. A short
	// ref then fails with it, and is not taken from some other bundle.
	WorkingErr error
}

// Scope says where a short ref is looked up. Its zero value is the command
// line's: every registered bundle, in order.
type Scope struct {
	// Home is the bundle of the file that holds the ref. If it is not
	// registered, it is searched first.
	Home *Bundle
	// Confined searches only Home, as for the refs in a task or a command.
	Confined bool
}

// Find returns the asset that a ref names. The id may leave out the kind's
// directory: "tidy" is "commands/tidy". No directory is listed.
func (l *Library) Find(kind Kind, text string, scope Scope) (Asset, error) {
	ref, err := ParseRef(text)
	if err != nil {
		return Asset{}, err
	}
	if named := ref.Kind(); named != "" && named != kind {
		return Asset{}, diag.Errorf(diag.InvalidFlagValue, "%s is under %s/, so it is no %s", text, named, kind.Singular()).
			WithHint("Give a ref such as %s/name.", kind)
	}
	bundles, err := l.searched(ref.Bundle, scope)
	if err != nil {
		return Asset{}, err
	}
	blocked := l.WorkingErr != nil && ref.Bundle == "" && !scope.Confined
	for _, b := range bundles {
		if blocked && b != scope.Home {
			continue
		}
		if asset, ok, err := b.find(kind, ref.ID); ok || err != nil {
			return asset, err
		}
	}
	if blocked {
		return Asset{}, l.WorkingErr
	}
	return Asset{}, l.notFound(kind, ref, bundles, scope)
}

// searched returns the bundles that a ref with the given bundle name may be in.
func (l *Library) searched(name string, scope Scope) ([]*Bundle, error) {
	bundles := l.Bundles
	if scope.Home != nil && !slices.Contains(bundles, scope.Home) {
		bundles = slices.Concat([]*Bundle{scope.Home}, bundles)
	}
	if name == "" && scope.Confined {
		name = scope.Home.Name
	}
	if name == "" {
		return bundles, nil
	}
	named := slices.DeleteFunc(slices.Clone(bundles), func(b *Bundle) bool { return b.Name != name })
	if len(named) > 0 {
		return named, nil
	}
	if err := l.Unavailable[name]; err != nil {
		return nil, err
	} else if name == BuiltinName {
		return []*Bundle{builtin}, nil
	}
	return nil, diag.Errorf(diag.AssetNotFound, "there is no bundle named %q", name).
		WithHint("See `akm bundle list`, or give the file's path instead of a ref.")
}

func (l *Library) notFound(kind Kind, ref Ref, searched []*Bundle, scope Scope) error {
	err := diag.Errorf(diag.AssetNotFound, "there is no %s %s", kind.Singular(), ref)
	if hint := l.builtinHint(kind, ref); hint != "" {
		err.Hint = hint
	} else if len(searched) == 0 {
		err.Hint = "No bundle is registered. Give the file's path, or run `akm bundle add <directory>`."
	} else {
		var places []string
		for _, b := range searched {
			places = append(places, b.Name+" ("+b.Root+")")
		}
		err.Hint = "Looked in " + strings.Join(places, ", ") + "."
	}
	if ext := extension(ref.ID); ext != "" && slices.Contains(kind.extensions(), ext) {
		err.Hint += " A ref has no " + ext + " ending."
	}
	if ref.Bundle == "" && !scope.Confined {
		for _, name := range slices.Sorted(maps.Keys(l.Unavailable)) {
			err.Hint += " Skipped: " + l.Unavailable[name].Error() + "."
		}
	}
	return err
}

// IsPath reports whether text, given on a command line, is a file path and not a ref.
func IsPath(text string) bool {
	if first, _, nested := strings.Cut(text, "/"); nested && slices.Contains([]string{"", ".", "..", "~"}, first) {
		return true
	}
	return !strings.Contains(text, "//") && slices.Contains(Workflows.extensions(), extension(text))
}

// Locate is Find for the command line, where a file path is taken too. A
// relative path starts from dir.
func (l *Library) Locate(kind Kind, text, dir string) (Asset, error) {
	file := text
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return Asset{}, unreadable(text, err)
		}
		file = filepath.Join(home, rest)
	} else if !filepath.IsAbs(text) {
		file = filepath.Join(dir, text)
	}
	if IsPath(text) {
		return l.atPath(kind, file)
	}
	asset, err := l.Find(kind, text, Scope{})
	if err != nil && kind == Commands && strings.Contains(text, "/") && skillIn(file) != "" {
		return l.atPath(kind, file)
	}
	if missing, ok := errors.AsType[*diag.Error](err); ok && missing.Code == diag.AssetNotFound {
		if near := l.nearby(kind, text, dir); near != "" {
			missing.Hint = "To use the file that is here, give its path: ./" + near
		}
	}
	return asset, err
}

// nearby returns the file under dir that a ref would name if dir, or its
// .claude or .opencode, were a registered bundle.
func (l *Library) nearby(kind Kind, ref, dir string) string {
	for _, sub := range []string{".", ".claude", ".opencode"} {
		if b, err := l.At(filepath.Join(dir, sub)); err == nil {
			if asset, err := new(Library).Find(kind, ref, Scope{Home: b}); err == nil {
				return path.Join(sub, asset.File)
			}
		}
	}
	return ""
}

func (l *Library) atPath(kind Kind, file string) (Asset, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return Asset{}, unreadable(file, err)
	}
	if kind == Commands {
		file = cmp.Or(skillIn(file), file)
	}
	switch info, err := os.Stat(file); {
	case absent(err):
		return Asset{}, diag.Errorf(diag.FileNotFound, "there is no file %s", file).
			WithHint("Check the path. To name an asset in a bundle, leave out the ending: %s/name.", kind)
	case err != nil:
		return Asset{}, unreadable(file, err)
	case info.IsDir():
		return Asset{}, diag.Errorf(diag.InvalidFlagValue, "%s is a directory, not a %s file", file, kind.Singular())
	}
	root := rootOf(kind, file)
	bundle, err := l.At(root)
	if err != nil {
		return Asset{}, err
	}
	inside := strings.TrimPrefix(strings.TrimPrefix(file, root), "/")
	id, ok := kind.idOf(inside)
	if !ok {
		id = inside
	}
	if name, ok := strings.CutPrefix(id, "tasks/"); ok && kind == Workflows {
		id = "workflows/" + name
	}
	if kind == Commands && isSkillFile(inside) && strings.HasPrefix(path.Dir(inside), skillsDir+"/") {
		id = path.Dir(inside)
	}
	return Asset{Bundle: bundle.following(kind, inside), Kind: kind, ID: norm.NFC.String(id), File: inside}, nil
}

// rootOf returns the bundle directory of a file that was given by path. The
// kind's own directory counts at any depth, because commands/workflows/x.md is
// a command; another kind's counts only as the file's parent.
func rootOf(kind Kind, file string) string {
	parent := filepath.Dir(file)
	for dir := parent; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := filepath.Base(dir); kindOfDir(name) == kind || name == skillsDir && kind == Commands && isSkillFile(file) {
			return filepath.Dir(dir)
		}
	}
	if slices.Contains([]Kind{Commands, Agents, Workflows, Tasks}, kindOfDir(filepath.Base(parent))) {
		return filepath.Dir(parent)
	}
	return parent
}

var notInName = lazy.Regexp(`[^A-Za-z0-9_-]+`)

// At returns the bundle whose root is dir: the registered one, or else one
// named after the directory and a hash of its path, so that the refs of two
// directories never meet.
func (l *Library) At(dir string) (*Bundle, error) {
	b, err := OpenBundle(filepath.Base(dir), dir, "")
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(l.Bundles, func(known *Bundle) bool { return known.Root == b.Root }); i >= 0 {
		return l.Bundles[i], nil
	}
	b.ThirdParty = slices.ContainsFunc(l.Bundles, func(known *Bundle) bool {
		return known.ThirdParty && strings.HasPrefix(b.Root, known.Root+"/")
	})
	name := strings.Trim(notInName().ReplaceAllString(filepath.Base(b.Root), "-"), "-")
	b.Name = cmp.Or(name, "dir") + "-" + ir.Hash([]byte(b.Root))[:8]
	return b, nil
}
