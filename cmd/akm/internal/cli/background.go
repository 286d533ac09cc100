package cli

import (
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"akm/engine/view"
)

// background is a command that mcp.BackgroundArg came before.
type background struct {
	// warnings wait for the announcement.
	warnings []string
}

func newBackground() *background {
	// A client may go before it has been told of the run, which must not end this process.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return &background{}
}

type announcement struct {
	Run struct {
		ID string `json:"id"`
	} `json:"run"`
	Warnings []string `json:"warnings,omitempty"`
}

// announcer prints a run's id at the first news of it, which comes once this
// process is its driver, and then lets go of whoever reads that.
func (a *akm) announcer() func(view.Update) {
	var once sync.Once
	return func(u view.Update) {
		once.Do(func() {
			a.flushConfigWarnings()
			result := announcement{Warnings: a.background.warnings}
			result.Run.ID = u.Run
			// The run goes on whether or not anyone is left to hear of it.
			_ = a.print(result)
			if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
				_, _, _ = unix.Dup2(int(null.Fd()), unix.Stdout), unix.Dup2(int(null.Fd()), unix.Stderr), null.Close()
			}
		})
	}
}
