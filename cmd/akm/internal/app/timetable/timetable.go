package timetable

import (
	"cmp"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler"
)

// filesPerRefresh is how many files one Refresh looks at, so that its cost does not grow
// with their number. The next goes on from there.
const filesPerRefresh = 500

// Entry is one ref of scheduler.enabled.
type Entry struct {
	Ref string
	// Path is empty if the ref names no file.
	Path string
	// Problem is why the file does not load. Bindings are then those that it last
	// had, so that their firings are recorded as failed.
	Problem  error
	Bindings []scheduler.Binding

	stamp stamp
}

// Options configure a Timetable.
type Options struct {
	Dirs config.Dirs
	Log  *slog.Logger
	// Recall returns the bindings that a ref had before this process began.
	Recall func(ref string) ([]scheduler.Binding, error)
}

// Timetable is the enabled schedules. Only Entries and Config are safe for concurrent use.
type Timetable struct {
	Options
	// config is the last one that was valid, or nil.
	config      *config.Config
	configStamp stamp
	configFault string
	// roots are the bundles' directories, which a symlink can move.
	roots []string

	entries   []Entry
	cursor    int
	published atomic.Pointer[[]Entry]
	current   atomic.Pointer[config.Config]
}

// New returns a Timetable, which is empty until it is refreshed.
func New(options Options) *Timetable {
	t := &Timetable{Options: options}
	t.published.Store(new([]Entry))
	return t
}

// Entries returns the enabled refs, sorted. The caller must not change them.
func (t *Timetable) Entries() []Entry { return *t.published.Load() }

// Config returns the config as of the last Refresh, or nil if it was invalid. What a base config sets may be older.
func (t *Timetable) Config() *config.Config { return t.current.Load() }

// Refresh reads what has been edited. It returns the bindings if they may have changed.
func (t *Timetable) Refresh() (bindings []scheduler.Binding, changed bool) {
	if changed = t.reloadConfig(); t.config == nil {
		return nil, false
	}
	library := resolver.New(t.config).Library()
	var roots []string
	for _, b := range library.Bundles {
		roots = append(roots, b.Name, b.Root)
	}
	moved := !slices.Equal(roots, t.roots)
	if t.roots = roots; changed || moved {
		t.rebuild(library, moved)
		changed = true
	}
	for range min(filesPerRefresh, len(t.entries)) {
		t.cursor = (t.cursor + 1) % len(t.entries)
		if e := &t.entries[t.cursor]; e.Path == "" || !e.stamp.unchanged() {
			changed = t.reread(library, e) || changed
		}
	}
	if !changed {
		return nil, false
	}
	t.published.Store(new(slices.Clone(t.entries)))
	schedules := 0
	for _, e := range t.entries {
		bindings = append(bindings, e.Bindings...)
		for _, b := range e.Bindings {
			schedules += len(b.Crons)
		}
	}
	t.Log.Info("schedules loaded", "enabled", len(t.entries), "schedules", schedules)
	if len(t.entries) == 0 {
		t.Log.Info("a schedule fires only after `akm task enable <task>`")
	}
	return bindings, true
}

// reloadConfig reports whether the scheduler's settings have changed. Those and
// the bundles are never in a base config, so one file is all there is to watch.
func (t *Timetable) reloadConfig() bool {
	if t.configFault == "" && t.configStamp.unchanged() {
		return false
	}
	t.configStamp = stampOf(t.Dirs.ConfigFile())
	cfg, err := config.Load(t.Dirs)
	if err != nil {
		if err.Error() != t.configFault {
			t.Log.Error("the config is invalid; firings fail until it is corrected", "error", err)
		}
		t.configFault = err.Error()
		t.current.Store(nil)
		return false
	}
	changed := t.config == nil || !reflect.DeepEqual(cfg.Scheduler, t.config.Scheduler)
	t.config, t.configFault = cfg, ""
	t.current.Store(cfg)
	return changed
}

// rebuild brings the entries in line with the config.
func (t *Timetable) rebuild(library *assets.Library, moved bool) {
	known := make(map[string]Entry, len(t.entries))
	for _, e := range t.entries {
		known[e.Ref] = e
	}
	t.entries = nil
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(t.config.Scheduler.Enabled))) {
		name, _, _ := strings.Cut(ref, "//")
		if bundle, configured := t.config.Bundle(name); configured && !bundle.Enabled {
			continue
		}
		e, old := known[ref]
		if e.Ref = ref; !old || moved || !e.stamp.unchanged() {
			t.reread(library, &e)
		}
		if !old && e.Problem != nil {
			var err error
			if e.Bindings, err = t.Recall(ref); err != nil {
				t.Log.Error("cannot read the last schedule", "ref", ref, "error", err)
			}
		}
		e.Bindings = slices.Clone(e.Bindings)
		for i := range e.Bindings {
			e.Bindings[i].Policy = policy(t.config, ref)
		}
		t.entries = append(t.entries, e)
	}
}

// reread reports whether the entry has changed.
func (t *Timetable) reread(library *assets.Library, e *Entry) bool {
	was := *e
	asset, err := Find(library, e.Ref)
	var bindings []scheduler.Binding
	if e.Path = ""; err == nil {
		e.Path, e.stamp = asset.Path(), stampOf(asset.Path())
		bindings, err = Read(t.config, asset)
	}
	if e.Problem = err; err == nil {
		e.Bindings = bindings
	}
	sameProblem := fmt.Sprint(err) == fmt.Sprint(was.Problem)
	if err != nil && !sameProblem {
		t.Log.Warn("an enabled task does not load", "ref", e.Ref, "error", err)
	}
	return !sameProblem || e.Path != was.Path || !reflect.DeepEqual(e.Bindings, was.Bindings)
}

// Find returns the task or the workflow that a qualified ref names.
func Find(library *assets.Library, ref string) (assets.Asset, error) {
	parsed, err := assets.ParseRef(ref)
	if err != nil {
		return assets.Asset{}, err
	}
	if kind := parsed.Kind(); parsed.Bundle != "" && (kind == assets.Tasks || kind == assets.Workflows) {
		return library.Find(kind, ref, assets.Scope{})
	}
	return assets.Asset{}, diag.Errorf(diag.InvalidConfig, "%s is not the qualified ref of a task or a workflow", ref).
		WithHint("Run `akm task disable %[1]s`, then `akm task enable %[1]s`.", ref)
}

// Crons returns the schedules of all the entry's bindings.
func (e Entry) Crons() (crons []string) {
	for _, b := range e.Bindings {
		crons = append(crons, b.Crons...)
	}
	return crons
}

// Coming returns up to n due times after now, and the entry's problem if it has one.
func (e Entry) Coming(now time.Time, n int) (times []time.Time, err error) {
	all := scheduler.Binding{Crons: e.Crons()}
	for len(times) < n {
		if now, err = all.Next(now); now.IsZero() {
			break
		}
		times = append(times, now)
	}
	return times, cmp.Or(err, e.Problem)
}
