package resolver_test

import (
	"os"
	"path/filepath"
	"strings"

	"akm/assets"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
)

// fataler is what a testing.TB and a rapid.T have in common.
type fataler interface {
	Helper()
	Fatal(...any)
}

// world is a home directory that holds config.json and some bundles.
type world struct {
	t   fataler
	dir string
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// with writes files, given as name and text in turn.
func (w world) with(files ...string) world {
	w.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(w.dir, files[i])
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		w.must(os.WriteFile(path, []byte(files[i+1]), 0o755))
	}
	return w
}

func (w world) load(bundleDir string) *resolver.Resolver {
	w.t.Helper()
	cfg, err := config.Load(config.Dirs{Config: w.dir, Home: w.dir, Bundle: bundleDir})
	w.must(err)
	return resolver.New(cfg)
}

func (w world) try(work resolver.Work, current assets.Settings) (*resolver.Resolution, error) {
	w.t.Helper()
	return w.load("").Resolve(resolver.Call{Work: work, Current: current, Dir: w.dir})
}

func (w world) resolved(work resolver.Work, current assets.Settings) *resolver.Resolution {
	w.t.Helper()
	resolution, err := w.try(work, current)
	w.must(err)
	return resolution
}

func given[T any](value T) assets.Setting[T] { return assets.Setting[T]{Value: opt.Of(value)} }

func onEngine(name string) assets.Settings { return assets.Settings{Engine: given(name)} }

func encode(value any) string {
	data, _ := ir.Canonical(value)
	return string(data)
}

func provenanceOf(r *resolver.Resolution, field string) ir.Provenance {
	for _, p := range r.Provenance {
		if p.Field == field {
			return p
		}
	}
	return ir.Provenance{}
}

func warned(r *resolver.Resolution, text string) bool {
	return strings.Contains(strings.Join(r.Warnings, "\n"), text)
}
