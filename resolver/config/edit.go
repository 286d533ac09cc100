package config

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"akm/internal/atomicfile"
	"akm/internal/diag"
	"akm/internal/jsondoc"
)

const lockPatience = 30 * time.Second

// Draft is config.json while it is being edited.
type Draft struct {
	// Before is the config without the edit. If that has faults, it holds what could be read.
	Before *Config
	root   *jsondoc.Node
	// found are the faults that the edit is not to blame for.
	found []diag.Diagnostic
}

// Edit changes config.json, under a lock and atomically. What change does not
// touch keeps its order and its digits. An edit that brings a fault of its own
// is refused. One that only leaves old faults is saved, so that a config can be
// repaired a key at a time; the result's Warnings then list them.
func Edit(ctx context.Context, dirs Dirs, change func(*Draft) error) (*Config, error) {
	// A config that is a symlink into a dotfiles repository stays one.
	path := physical(dirs.ConfigFile())
	lock, err := lockDirectory(ctx, filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	d := &Draft{}
	if d.root, err = readLocal(dirs); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	} else {
		d.root.Put("configVersion", Text(version))
	}
	d.Before, d.found = decode(dirs, d.root)
	unchanged := string(d.root.JSON())
	if err := change(d); err != nil {
		return nil, err
	}
	cfg, err := d.check()
	if err != nil || string(d.root.JSON()) == unchanged {
		return cfg, err
	}
	if err := atomicfile.Replace(path, d.root.Indented(), mode); err != nil {
		return nil, diag.Errorf(diag.InvalidConfig, "writing %s: %w", path, err)
	}
	// Reading it again gives the warnings their new lines.
	if d.root, err = readLocal(dirs); err != nil {
		return nil, err
	}
	cfg, faults := decode(dirs, d.root)
	return withWarnings(cfg, faults), nil
}

// lockDirectory locks the directory, since the file itself is replaced by each write.
func lockDirectory(ctx context.Context, dir string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, diag.Errorf(diag.Contended, "Another process is editing the config in %s.", dir).WithHint("Try again when it has ended.")
	}
	if err != nil {
		return nil, diag.Errorf(diag.InvalidConfig, "locking the config: %w", err)
	}
	return lock, nil
}

// check refuses the draft if it has a fault that is new, or lies in a new value.
func (d *Draft) check() (*Config, error) {
	cfg, faults := decode(d.Before.Dirs, d.root)
	var messages, remedies []string
	for _, fault := range faults {
		if slices.Contains(d.found, fault) {
			continue
		}
		messages = append(messages, fault.Message)
		if fault.Code == "missing-key" && fault.Line == 0 {
			fault.Remedy = "Give a new entry all its required keys at once, as one JSON object. See `akm config set --help`."
		}
		if !slices.Contains(remedies, fault.Remedy) {
			remedies = append(remedies, fault.Remedy)
		}
	}
	if len(messages) > 0 {
		return nil, diag.Errorf(diag.InvalidFlagValue, "The config was not changed, because then: %s.", strings.Join(messages, "; ")).
			WithHint("%s", strings.Join(remedies, " "))
	}
	return withWarnings(cfg, faults), nil
}

func withWarnings(cfg *Config, faults []diag.Diagnostic) *Config {
	for _, fault := range faults {
		cfg.Warnings = append(cfg.Warnings, "the config is still invalid: "+fault.Headline())
	}
	return cfg
}

// Text returns a string value for Set.
func Text(s string) *jsondoc.Node { return &jsondoc.Node{Kind: jsondoc.String, Text: s} }

// Set gives a key a value. An object is merged deeply, and anything else replaces.
func (d *Draft) Set(path []string, value *jsondoc.Node) error {
	parent, key := d.root, path[len(path)-1]
	at := Position{File: d.Before.Dirs.ConfigFile()}
	for i, name := range path[:len(path)-1] {
		if child := parent.Get(name); child == nil || child.Is(jsondoc.Null) {
			parent.Put(name, &jsondoc.Node{Kind: jsondoc.Object, At: at})
		}
		if parent = parent.Get(name); !parent.Is(jsondoc.Object) {
			return diag.Errorf(diag.InvalidFlagValue, "%s is %s, and has no keys.", strings.Join(path[:i+1], "."), parent.Kind).
				WithHint("Set it as a whole, or unset it first.")
		}
	}
	place(value, at)
	parent.Put(key, jsondoc.Merge(parent.Get(key), value))
	return nil
}

// place gives a new value a position with no line, which no old fault has.
func place(n *jsondoc.Node, at Position) {
	n.At = at
	for _, child := range n.Children {
		place(child, at)
	}
}

// SetTyped is Set for text from a command line. It is JSON if it parses as JSON,
// except that 2024 or true is a string for a key that takes nothing else.
func (d *Draft) SetTyped(path []string, text string) error {
	value, faults := jsondoc.Parse("", []byte(text))
	if len(faults) > 0 {
		if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") || faults[0].Code == "invalid-encoding" {
			return diag.Errorf(diag.InvalidFlagValue, "The value, at %d:%d: %s.", faults[0].Line, faults[0].Column, faults[0].Message).
				WithHint("%s Put the whole value in single quotes.", faults[0].Remedy)
		}
		value = Text(text)
	}
	if err := d.Set(path, value); err != nil || !value.Is(jsondoc.Number) && !value.Is(jsondoc.Bool) {
		return err
	}
	if _, refusal := d.check(); refusal != nil {
		value.Kind = jsondoc.String
		if _, err := d.check(); err != nil {
			return refusal
		}
	}
	return nil
}

// Unset removes a key, and reports whether this file had it.
func (d *Draft) Unset(path []string) bool {
	return d.root.Get(path[:len(path)-1]...).Delete(path[len(path)-1])
}

// SetEnabled adds refs to scheduler.enabled and removes others. The entries
// that stay keep their form, which may be an object.
func (d *Draft) SetEnabled(add, remove []string) error {
	list := &jsondoc.Node{Kind: jsondoc.Array}
	if local := d.root.Get("scheduler", "enabled"); local.Is(jsondoc.Array) {
		list.Children = slices.Clone(local.Children)
	} else {
		// The list comes from a base config, which a local one replaces whole.
		add = slices.Concat(d.Before.Scheduler.Enabled, add)
	}
	for _, ref := range add {
		list.Children = append(list.Children, Text(ref))
	}
	unwanted := map[string]bool{}
	for _, ref := range remove {
		unwanted[ref] = true
	}
	list.Children = slices.DeleteFunc(list.Children, func(entry *jsondoc.Node) bool {
		if ref := entry.Get("ref"); ref != nil {
			entry = ref
		}
		drop := unwanted[entry.Text]
		unwanted[entry.Text] = true
		return drop
	})
	return d.Set([]string{"scheduler", "enabled"}, list)
}
