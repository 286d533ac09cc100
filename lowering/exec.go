package lowering

import (
	"path/filepath"
	"slices"
	"strings"

	"akm/ir"
)

func lowerExec(e ir.Exec, place Place) Invocation {
	p := &Process{Argv: slices.Clone(e.Argv)}
	if e.Script != nil {
		name := filepath.Base(e.Script.Name)
		p.Files = map[string]string{name: e.Script.Text}
		if path := filepath.Join(place.Scratch, name); !e.Script.InPlace {
			p.Argv = append(p.Argv, path)
		} else {
			for i, arg := range p.Argv {
				p.Argv[i] = strings.ReplaceAll(arg, "{0}", path)
			}
		}
	}
	return Invocation{Process: p}
}
