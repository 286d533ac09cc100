package cli

import (
	"cmp"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"akm/internal/config"
	"akm/internal/terminal"
)

// app is what every command shares: the global flags, the config and the streams.
type app struct {
	args  []string
	flags globalFlags
	// title names the running command, such as "akm workflow list".
	title string
	// background is nil unless `akm mcp` started this process to drive a run.
	background *background
	// driving is set by a command that is about to drive a run, before it opens the engine.
	driving bool
	// lateFlags names akm's own flags that stand after the target, where params go.
	lateFlags []string

	// stdout is for a command that streams text. It is cleaned if it is a terminal.
	stdout io.Writer
	// stdoutIsTerminal and stderrIsTerminal say whether a person is watching.
	stdoutIsTerminal, stderrIsTerminal bool
	stderrLock                         sync.Mutex

	// dirs needs no config, and so works when the config is broken.
	dirs       func() (config.Dirs, error)
	loadConfig func() (*config.Config, error)
	// configWarnings wait for the result, so that a failed command's stderr is one document.
	configWarnings []string
	configNoted    sync.Once
}

func newApp() *app {
	a := &app{
		stdout:           os.Stdout,
		stdoutIsTerminal: term.IsTerminal(int(os.Stdout.Fd())),
		stderrIsTerminal: term.IsTerminal(int(os.Stderr.Fd())),
		dirs:             sync.OnceValues(config.DirsFromEnv),
	}
	if a.stdoutIsTerminal {
		a.stdout = &terminal.Writer{To: os.Stdout}
	}
	a.loadConfig = sync.OnceValues(func() (*config.Config, error) {
		dirs, err := a.dirs()
		if err != nil {
			return nil, err
		}
		return config.Load(dirs)
	})
	return a
}

// config loads the config, once, for a command that cannot work without it.
func (a *app) config() (*config.Config, error) {
	cfg, err := a.loadConfig()
	a.configNoted.Do(func() {
		if err == nil {
			a.configWarnings = cfg.Warnings
		}
	})
	if a.stderrIsTerminal {
		a.flushConfigWarnings()
	}
	return cfg, err
}

func (a *app) flushConfigWarnings() {
	for _, warning := range a.configWarnings {
		a.warnf("%s", warning)
	}
	a.configWarnings = nil
}

// outputDefaults returns the config's output.* settings. A broken config costs only a warning.
func (a *app) outputDefaults() config.Output {
	cfg, err := a.loadConfig()
	if err != nil {
		a.configNoted.Do(func() { a.configWarnings = []string{"the config is invalid, and was not used: " + err.Error()} })
		return config.Output{}
	}
	return cfg.Output
}

// format returns the output format in force.
func (a *app) format() string {
	usual := "json"
	if a.stdoutIsTerminal && a.flags.output == "" && a.flags.shape.value != "agent" {
		usual = "text"
	}
	return cmp.Or(a.flags.format.value, a.outputDefaults().Format, usual)
}

// detail returns brief, normal or full.
func (a *app) detail() string {
	return cmp.Or(a.flags.detail.value, a.outputDefaults().Detail, "brief")
}
