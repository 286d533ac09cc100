package assets

import (
	"path"
	"slices"
	"strings"
)

// Kind is a type of asset. Its value is the directory that holds it.
type Kind string

// The kinds of asset.
const (
	Commands  Kind = "commands"
	Agents    Kind = "agents"
	Workflows Kind = "workflows"
	Tasks     Kind = "tasks"
	Scripts   Kind = "scripts"
	Env       Kind = "env"
	Secrets   Kind = "secrets"
)

// Kinds returns every kind of asset.
func Kinds() []Kind { return []Kind{Commands, Agents, Workflows, Tasks, Scripts, Env, Secrets} }

// Singular names one asset of the kind: "command".
func (k Kind) Singular() string { return strings.TrimSuffix(string(k), "s") }

// dirs lists the directories that hold the kind, the preferred one first.
func (k Kind) dirs() []string {
	if k == Commands || k == Agents {
		return []string{string(k), k.Singular()}
	}
	return []string{string(k)}
}

// extensions lists the endings that a file has and its id has not.
func (k Kind) extensions() []string {
	switch k {
	case Commands, Agents:
		return []string{".md"}
	case Workflows:
		return []string{".md", ".yml", ".yaml"}
	case Tasks:
		return []string{".yml"}
	case Env:
		return []string{".env"}
	default:
		return []string{""}
	}
}

// maxBytes bounds one file of the kind.
func (k Kind) maxBytes() int64 {
	if k == Tasks || k == Env || k == Secrets {
		return 1 << 20
	}
	return 16 << 20
}

// idOf returns the concept id of a file, and false if a file of that name is
// no asset of the kind.
func (k Kind) idOf(file string) (string, bool) {
	base := path.Base(file)
	switch {
	case strings.EqualFold(base, "index.md"), strings.EqualFold(base, "log.md"):
		return "", false
	case k == Env && base == ".env":
		return path.Join(path.Dir(file), "default"), true
	case k == Scripts:
		return file, interpreter(file) != nil
	}
	for _, ext := range k.extensions() {
		if len(base) > len(ext) && strings.EqualFold(base[len(base)-len(ext):], ext) {
			return file[:len(file)-len(ext)], true
		}
	}
	return "", false
}

// extension returns a file's ending in lower case.
func extension(file string) string { return strings.ToLower(path.Ext(file)) }

// spellings returns a lower-case ending, and then its forms with capitals.
func spellings(ext string) []string {
	forms := []string{ext}
	for i := 1; i < len(ext); i++ {
		for _, form := range forms {
			forms = append(forms, form[:i]+strings.ToUpper(form[i:i+1])+form[i+1:])
		}
	}
	return forms
}

// kindOfDir returns the kind that a top-level directory holds, or "".
func kindOfDir(dir string) Kind {
	for _, k := range Kinds() {
		if slices.Contains(k.dirs(), dir) {
			return k
		}
	}
	return ""
}
