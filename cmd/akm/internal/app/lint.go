package app

import (
	"maps"
	"path/filepath"
	"slices"

	"akm/assets"
	"akm/cmd/akm/internal/app/lint"
	"akm/resolver"
)

// LintReport is the faults of the files that were checked.
type LintReport struct {
	// OK means that the lint ran, whatever it found.
	OK bool `json:"ok"`
	// Fixed is always empty: akm never writes to a bundle that it reads.
	Fixed   []lint.Finding `json:"fixed"`
	Flagged []lint.Finding `json:"flagged"`
	Summary struct {
		Fixed   int `json:"fixed"`
		Flagged int `json:"flagged"`
	} `json:"summary"`
	Checked int `json:"checked"`
}

// Lint checks files and bundle directories: those given, or else every registered
// bundle, or else Dir. If only is set, it checks only that kind of asset.
func (a *App) Lint(paths []string, only assets.Kind) (r LintReport, err error) {
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	linter := &lint.Linter{Library: resolver.New(cfg).Library(), Only: only, Findings: []lint.Finding{}}
	if library := linter.Library; len(paths) == 0 {
		if library.WorkingErr != nil {
			return r, library.WorkingErr
		}
		for _, name := range slices.Sorted(maps.Keys(library.Unavailable)) {
			a.warnf("not checked: %v", library.Unavailable[name])
		}
		for _, bundle := range library.Bundles {
			linter.Bundle(bundle)
		}
		if len(library.Bundles) == 0 {
			paths = []string{"."}
		}
	}
	for _, path := range paths {
		if err := linter.Path(filepath.Clean(a.path(path))); err != nil {
			return r, err
		}
	}
	if linter.Checked == 0 {
		a.warnf("found no file to check")
	}
	r = LintReport{OK: true, Fixed: []lint.Finding{}, Flagged: linter.Findings, Checked: linter.Checked}
	r.Summary.Flagged = len(r.Flagged)
	return r, nil
}
