// Package app is the application: each thing that akm does is a typed method of
// App. The command line, the web page, the MCP server and the daemons parse their
// input, call a method and show its result.
//
// It prints nothing, and reads neither the process's directory nor its user. It
// may import every top-level package, and no front end.
package app

import (
	"fmt"
	"sync"

	"akm/engine"
	"akm/ir"
	"akm/resolver/config"
)

// App acts for one user in one directory. It is cheap to copy, and a copy with
// another Dir, User or Warn shares the rest.
type App struct {
	// Dir is the absolute directory that relative paths start from, and that decides the scope.
	Dir string
	// User names the person in the answers and signals that they give.
	User func() string
	// Warn hears what the person should know, but that is no error and no result.
	Warn func(text string)
	// Quiet says that nobody sees the warnings.
	Quiet bool

	// Dirs needs no config, and so works when the config is broken.
	Dirs       func() (config.Dirs, error)
	LoadConfig func() (*config.Config, error)
	// UsedConfig, if set, is called by each operation that cannot work without the config.
	UsedConfig func()

	// Engine, if set, is open already. Operations use it, and leave it open.
	Engine *engine.Engine
	// driving says that the operation is about to drive a run.
	driving bool
}

// New returns an App whose directories and config are those that the environment
// names. Each is read once, when it is first needed.
func New(dir string, user func() string, warn func(string)) *App {
	dirs := sync.OnceValues(config.DirsFromEnv)
	return &App{Dir: dir, User: user, Warn: warn, Dirs: dirs, LoadConfig: loadOnce(dirs)}
}

// Config returns the config, for an operation that cannot work without it.
func (a *App) Config() (*config.Config, error) {
	if a.UsedConfig != nil {
		defer a.UsedConfig()
	}
	return a.LoadConfig()
}

// On returns a copy of a that uses an open engine.
func (a App) On(e *engine.Engine) *App {
	a.Engine = e
	return &a
}

func (a *App) warn(warnings ...string) {
	for _, warning := range warnings {
		a.Warn(warning)
	}
}

func (a *App) warnf(format string, args ...any) { a.Warn(fmt.Sprintf(format, args...)) }

// path makes a relative path start from Dir.
func (a *App) path(name string) string { return ir.Flags{Dir: a.Dir, Cwd: name}.WorkDir() }
