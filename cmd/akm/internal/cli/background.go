package cli

import (
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"akm/cmd/akm/internal/mcp"
	"akm/engine/view"
)

// background is the state of a driver that `akm mcp` started, with mcp.BackgroundArg.
type background struct {
	// warnings wait for the announcement.
	warnings []string
}

func newBackground() *background {
	// A client may go before it has been told of the run, which must not end this process.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return &background{}
}

// announcer prints a run's id at its first update, which comes once this process
// is its driver. It then closes stdout, so that the reader stops waiting.
func (a *akm) announcer() func(view.Update) {
	var once sync.Once
	return func(u view.Update) {
		once.Do(func() {
			a.flushConfigWarnings()
			result := mcp.Announcement{Warnings: a.background.warnings}
			result.Run.ID = u.Run
			// The run goes on even if the reader is gone.
			_ = a.print(result)
			if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
				_, _ = unix.Dup2(int(null.Fd()), unix.Stdout), null.Close()
			}
		})
	}
}
