package tasksync

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler/backend"
)

// Options narrow or widen a sync.
type Options struct {
	// Bundle, if set, is the only one whose rows change.
	Bundle string
	// Rebind gives existing rows this program and this environment.
	Rebind bool
}

// Failure is a source whose rows could not be brought up to date.
type Failure struct {
	Path   string `json:"path"`
	Ref    string `json:"ref,omitempty"`
	Reason string `json:"reason"`
	// NeedsServe is set if the source is valid, but the backend cannot express it.
	NeedsServe bool `json:"-"`
}

// Skip is a task that needs no row.
type Skip struct {
	Ref    string `json:"ref"`
	Reason string `json:"reason"`
}

// Plan is what a sync would do.
type Plan struct {
	Adds, Updates, Removes, Unchanged []backend.Entry
	Skipped                           []Skip
	Failures                          []Failure
	Warnings                          []string
}

// planner builds a Plan.
type planner struct {
	*State
	Plan
	Options
	enabled map[string]bool
	// known has the refs that have a file, valid or not.
	known map[string]bool
	// held has the entry that keeps each id after the sync.
	held   map[string]backend.Entry
	caller callerEnv
	// unrecorded has the caller's variables that some kept row differs in.
	unrecorded map[string]bool
}

// Plan compares the installed rows with those that the bundles and the config ask for.
func (s *State) Plan(o Options) (*Plan, error) {
	library := s.Resolver.Library()
	if o.Bundle != "" && !s.hasBundle(o.Bundle) {
		return nil, cmp.Or[error](library.Unavailable[o.Bundle],
			diag.Errorf(diag.InvalidFlagValue, "No bundle is named %q.", o.Bundle).WithHint("`akm bundle list` shows them."))
	}
	program, err := Program()
	if err != nil {
		return nil, err
	}
	p := &planner{State: s, Options: o, enabled: map[string]bool{}, known: map[string]bool{}, held: map[string]backend.Entry{}}
	p.Skipped, p.Failures = []Skip{}, []Failure{}
	for _, ref := range s.Enabled() {
		p.enabled[ref] = true
	}
	wanted, failed := p.readSources()
	p.keepOrRemove(wanted, failed)
	p.caller, p.unrecorded = readCallerEnv(s.Config.Dirs), map[string]bool{}
	if len(wanted) > 0 {
		p.Warnings = append(p.Warnings, p.caller.warnings...)
	}
	for _, b := range wanted {
		p.place(b, program)
	}
	// An id that passes from one task to another is written, not removed.
	p.Removes = slices.DeleteFunc(p.Removes, func(e backend.Entry) bool { return p.held[e.ID].ID != "" })
	if len(p.unrecorded) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("rows keep the environment that they were installed with, which differs from this shell's in %s; `akm task sync --rebind` records this one",
			strings.Join(slices.Sorted(maps.Keys(p.unrecorded)), ", ")))
	}
	p.noteOthers()
	return &p.Plan, nil
}

func bundleOf(ref string) string {
	name, _, _ := strings.Cut(ref, "//")
	return name
}

func (s *State) hasBundle(name string) bool {
	return slices.ContainsFunc(s.Resolver.Library().Bundles, func(b *assets.Bundle) bool { return b.Name == name })
}

func (p *planner) inScope(bundle string) bool { return p.Bundle == "" || p.Bundle == bundle }

// readSources returns the enabled bindings, and the refs of the files that do not load.
func (p *planner) readSources() (wanted []resolver.Binding, failed map[string]bool) {
	all, failed := p.Resolver.Schedules(), map[string]bool{}
	for _, f := range all.Failures {
		if p.known[f.Ref], failed[f.Ref] = true, true; p.inScope(f.Bundle) {
			p.Failures = append(p.Failures, Failure{Path: f.Path, Ref: f.Ref, Reason: strings.Join(diag.Lines(f.Err), " ")})
		}
	}
	for _, ref := range all.Unscheduled {
		if p.known[ref] = true; p.inScope(bundleOf(ref)) {
			p.Skipped = append(p.Skipped, Skip{ref, "no schedule"})
		}
	}
	for _, b := range all.Bindings {
		switch p.known[b.Ref] = true; {
		case !p.inScope(b.Bundle):
		case p.enabled[b.Ref]:
			wanted = append(wanted, b)
		case b.Ordinal == 0:
			p.Skipped = append(p.Skipped, Skip{b.Ref, "not enabled"})
		}
	}
	return wanted, failed
}

func (p *planner) keepOrRemove(wanted []resolver.Binding, failed map[string]bool) {
	asked := map[[2]string]bool{}
	for _, b := range wanted {
		asked[[2]string{b.ID, b.Ref}] = true
	}
	for _, e := range p.Table.Entries {
		bundle, configured := p.Config.Bundle(bundleOf(e.Ref))
		switch {
		case !p.ours(e) || !p.inScope(bundleOf(e.Ref)):
		case !p.enabled[e.Ref], configured && !bundle.Enabled, p.bundleWasRead(e) && !failed[e.Ref] && !asked[[2]string{e.ID, e.Ref}]:
			p.Removes = append(p.Removes, e)
			continue
		case p.Orphaned(e):
			p.Warnings = append(p.Warnings, fmt.Sprintf("the bundle of row %s is gone; `akm task prune` removes the row", e.ID))
		}
		p.held[e.ID] = e
	}
}

// bundleWasRead reports whether an entry's bundle is among those that were read. The
// working bundle has the same name whichever directory AKM_BUNDLE_DIR gives.
func (s *State) bundleWasRead(e backend.Entry) bool {
	_, configured := s.Config.Bundle(bundleOf(e.Ref))
	return s.ours(e) && slices.ContainsFunc(s.Resolver.Library().Bundles, func(b *assets.Bundle) bool {
		return b.Name == bundleOf(e.Ref) && (configured || b.Root == e.BundleDir || missing(e.BundleDir))
	})
}

func missing(dir string) bool {
	_, err := os.Stat(dir)
	return errors.Is(err, fs.ErrNotExist)
}

// Orphaned reports whether an entry's bundle is gone, from the disk or from the config.
func (s *State) Orphaned(e backend.Entry) bool {
	_, configured := s.Config.Bundle(bundleOf(e.Ref))
	unregistered := s.ours(e) && !configured && bundleOf(e.Ref) != resolver.UnnamedBundle
	return !s.bundleWasRead(e) && (unregistered || missing(e.BundleDir))
}

// place decides on the row of one enabled binding.
func (p *planner) place(b resolver.Binding, program string) {
	old, installed := p.held[b.ID]
	if installed && (old.Ref != b.Ref || !p.bundleWasRead(old)) {
		p.Failures = append(p.Failures, Failure{Path: b.Path, Ref: b.Ref, Reason: fmt.Sprintf(
			"the id %q is already scheduled from %s (%s, config in %s); rename the task, or disable that one", b.ID, old.BundleDir, old.Ref, old.ConfigDir)})
		return
	}
	if installed && !p.Rebind {
		program = old.Program
		if _, err := exec.LookPath(program); err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("row %s runs %s, which is gone; run `akm task sync --rebind`", b.ID, program))
		}
	}
	env := p.caller.recorded
	if installed && !p.Rebind && old.Env != nil {
		env = p.keptEnv(old, b)
	} else if p.caller.unrecordable != nil && !p.NoScheduler() {
		p.Failures = append(p.Failures, Failure{Path: b.Path, Ref: b.Ref, Reason: p.caller.unrecordable.Error(), NeedsServe: true})
		return
	}
	e, err := p.render(b, program, env.pairs())
	switch {
	case errors.Is(err, backend.ErrInexpressible) && p.NoScheduler():
		return // Only serve could fire it in any case.
	case err != nil:
		p.Failures = append(p.Failures, Failure{Path: b.Path, Ref: b.Ref, Reason: err.Error(), NeedsServe: errors.Is(err, backend.ErrInexpressible)})
		if delete(p.held, b.ID); installed {
			// It would go on firing at times that the file no longer gives.
			p.Removes = append(p.Removes, old)
		}
		return
	case !installed:
		p.Adds = append(p.Adds, e)
	case old.Text != e.Text || old.Broken:
		p.Updates = append(p.Updates, e)
	default:
		p.Unchanged = append(p.Unchanged, e)
	}
	p.held[b.ID] = e
}

// noteOthers warns of other programs' rows, and of settings that name nothing.
func (p *planner) noteOthers() {
	for _, foreign := range p.Table.Foreign {
		warning := fmt.Sprintf("%s, for task %s, is AKM's, an older release's or hand-written, and is left alone", foreign.Where, foreign.ID)
		if ref := p.refOf(foreign); foreign.Active && p.enabled[ref] {
			warning += fmt.Sprintf("; %s is enabled here too and may run twice, so remove that row", ref)
		}
		p.Warnings = append(p.Warnings, warning)
	}
	p.notePolicies()
	for _, ref := range p.Enabled() {
		if !p.known[ref] && p.inScope(bundleOf(ref)) && (p.hasBundle(bundleOf(ref)) || !strings.Contains(ref, "//")) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("scheduler.enabled has %s, which is not the qualified ref of anything scheduled; `akm task disable %[1]s` removes it", ref))
		}
	}
}

func (p *planner) notePolicies() {
	unused := maps.Clone(p.Config.Scheduler.Policies)
	for ref := range p.known {
		for _, key := range config.PolicyKeys(ref) {
			delete(unused, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("scheduler.policies has %q, which names no task or scheduled workflow; correct it or remove it", key))
	}
}
