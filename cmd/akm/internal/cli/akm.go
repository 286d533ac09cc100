package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/user"
	"sync"

	"golang.org/x/term"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/cli/livetree"
	"akm/internal/terminal"
)

// akm is what every command shares: the global flags, the config and the streams.
type akm struct {
	args  []string
	flags globalFlags
	// title names the running command, such as "akm workflow list".
	title string
	// background is nil unless `akm mcp` started this process to drive a run.
	background *background
	// tree is the live tree on stderr, while one is drawn.
	tree *livetree.View
	// lateFlags names akm's own flags that stand after the target, where params go.
	lateFlags []string

	// stdout is for a command that streams text. It is cleaned if it is a terminal.
	stdout io.Writer
	// stdoutIsTerminal and stderrIsTerminal say whether a person is watching.
	stdoutIsTerminal, stderrIsTerminal bool
	stderrLock                         sync.Mutex

	// app is made on first use, which is after the flags have been read.
	app func() *app.App
	// configWarnings wait for the result, so that a failed command's stderr is one document.
	configWarnings []string
	configNoted    sync.Once
}

func newAKM() *akm {
	a := &akm{
		stdout:           os.Stdout,
		stdoutIsTerminal: term.IsTerminal(int(os.Stdout.Fd())),
		stderrIsTerminal: term.IsTerminal(int(os.Stderr.Fd())),
	}
	if a.stdoutIsTerminal {
		a.stdout = &terminal.Writer{To: os.Stdout}
	}
	a.app = sync.OnceValue(func() *app.App {
		dir, _ := os.Getwd() // What needs a directory that is gone says so itself.
		made := app.New(dir, userName, func(text string) {
			a.closeTree()
			a.warnf("%s", text)
		})
		made.Quiet, made.UsedConfig = a.flags.quiet, a.noteConfigWarnings
		return made
	})
	return a
}

func (a *akm) noteConfigWarnings() {
	a.configNoted.Do(func() {
		if cfg, err := a.app().LoadConfig(); err == nil {
			a.configWarnings = cfg.Warnings
		}
	})
	if a.stderrIsTerminal {
		a.flushConfigWarnings()
	}
}

func (a *akm) flushConfigWarnings() {
	for _, warning := range a.configWarnings {
		a.warnf("%s", warning)
	}
	a.configWarnings = nil
}

// outputDefaults returns the config's output.* settings. A broken config costs only a warning.
func (a *akm) outputDefaults() (format, detail string) {
	cfg, err := a.app().LoadConfig()
	if err != nil {
		a.configNoted.Do(func() { a.configWarnings = []string{"the config is invalid, and was not used: " + err.Error()} })
		return "", ""
	}
	return cfg.Output.Format, cfg.Output.Detail
}

// format returns the output format in force.
func (a *akm) format() string {
	usual := "json"
	if a.stdoutIsTerminal && a.flags.output == "" && a.flags.shape.value != "agent" {
		usual = "text"
	}
	configured, _ := a.outputDefaults()
	return cmp.Or(a.flags.format.value, configured, usual)
}

// detail returns brief, normal or full.
func (a *akm) detail() string {
	_, configured := a.outputDefaults()
	return cmp.Or(a.flags.detail.value, configured, "brief")
}

// outputs says which steps' outputs to load: all for a structured format, and inText for text.
func (a *akm) outputs(inText app.Outputs) app.Outputs {
	if a.format() == "text" {
		return inText | app.Streamed
	}
	return app.AllOutputs | app.Streamed
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), fmt.Sprintf("uid %d", os.Getuid()))
}
