package app

import (
	"context"
	"strings"

	"akm/internal/jsondoc"
	"akm/resolver"
	"akm/resolver/config"
)

// ConfigValue returns the value of a dotted key, or nil if it is not set.
func (a *App) ConfigValue(key string) (r *jsondoc.Node, err error) {
	path, err := config.SplitKey(key)
	if err != nil {
		return r, err
	}
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	value := cfg.Shown().Get(path...)
	if value == nil {
		a.warnIfUnread(path)
	}
	return value, nil
}

// SetConfig sets a dotted key. The value is JSON if it parses as JSON, and else a string.
func (a *App) SetConfig(ctx context.Context, key, value string) error {
	path, err := config.SplitKey(key)
	if err != nil {
		return err
	}
	if _, err = a.editConfig(ctx, func(d *config.Draft) error { return d.SetTyped(path, value) }); err == nil {
		a.warnIfUnread(path)
	}
	return err
}

// UnsetConfig removes a dotted key.
func (a *App) UnsetConfig(ctx context.Context, key string) error {
	path, err := config.SplitKey(key)
	if err != nil {
		return err
	}
	removed := false
	cfg, err := a.editConfig(ctx, func(d *config.Draft) error {
		removed = d.Unset(path)
		return nil
	})
	if err != nil {
		return err
	}
	if at := cfg.Position(path...); at.Line > 0 {
		a.warnf("%s is set by a base config, at %s:%d; set it to null to override that", key, at.File, at.Line)
	} else if !removed {
		a.warnf("%s was not set", key)
	}
	return nil
}

// editConfig changes config.json. What follows sees the new config, and its warnings.
func (a *App) editConfig(ctx context.Context, change func(*config.Draft) error) (*config.Config, error) {
	dirs, err := a.Dirs()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Edit(ctx, dirs, change)
	if err != nil {
		return nil, err
	}
	a.LoadConfig = func() (*config.Config, error) { return cfg, nil }
	return a.Config()
}

func (a *App) warnIfUnread(path []string) {
	meant, unread := config.Unread(path)
	if meant != "" {
		meant = "; did you mean " + meant + "?"
	}
	if unread {
		a.warnf("%s is not a setting that this program reads%s", strings.Join(path, "."), meant)
	}
}

// Paths is every path that akm uses.
type Paths struct {
	Config string  `json:"config"`
	Models string  `json:"models"`
	Bundle *string `json:"bundle"`
	Cache  string  `json:"cache"`
	Data   string  `json:"data"`
	State  string  `json:"state"`
	// Index is the journal's directory, which holds the run index.
	Index string `json:"index"`
}

// Paths works even if the config is broken.
func (a *App) Paths() (r Paths, err error) {
	dirs, err := a.Dirs()
	if err != nil {
		return r, err
	}
	cfg, err := a.LoadConfig()
	if err != nil {
		cfg = &config.Config{Dirs: dirs}
	}
	return Paths{
		Config: dirs.ConfigFile(), Models: dirs.ModelsFile(), Bundle: workingDir(resolver.New(cfg).Library()),
		Cache: dirs.Cache, Data: dirs.Data, State: dirs.State, Index: dirs.Journal(),
	}, nil
}
