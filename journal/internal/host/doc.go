// Package host runs the embedded NATS server in a process of its own, and
// finds or starts that process for a client. Of akm it imports only leaves and
// the journal's other internals.
package host

import "path/filepath"

// Arg is the first argument of a re-executed host.
const Arg = "__host"

const (
	// protocol changes when a client can no longer work with an older host.
	protocol = 1

	idleVariable = "AKM_HOST_IDLE_MS"
	// reportVariable is set when descriptor 3 is a pipe to the starting client.
	// The host closes it once it serves, or first writes why it cannot.
	reportVariable = "AKM_HOST_REPORT"
)

// Greeting is the line that a host sends before the NATS protocol begins.
type Greeting struct {
	Protocol int `json:"protocol"`
	// ID names the life lock that the host holds until it exits.
	ID  string `json:"id"`
	PID int    `json:"pid"`
	// Lock identifies the lock file. A copy of a store names the original's
	// socket until its own host has written over that.
	Lock string `json:"lock"`
	// Checks means that the host answers on CheckSubject.
	Checks bool `json:"checks,omitempty"`
}

// StopSubject is where a host listens for a request to exit.
func (g Greeting) StopSubject() string { return "akm.host." + g.ID + ".stop" }

// RecheckSubject is like StopSubject, and has the next host check every block.
func (g Greeting) RecheckSubject() string { return "akm.host." + g.ID + ".recheck" }

// CheckSubject is where a host answers a Check with a Verdict.
func (g Greeting) CheckSubject() string { return "akm.host." + g.ID + ".check" }

// ScrubSubject takes a Check that gets no answer, and keeps no other Check waiting.
func (g Greeting) ScrubSubject() string { return "akm.host." + g.ID + ".scrub" }

func lockPath(dir string) string   { return filepath.Join(dir, "host.lock") }
func logPath(dir string) string    { return filepath.Join(dir, "host.log") }
func formatPath(dir string) string { return filepath.Join(dir, "format") }
func asideDir(dir string) string   { return filepath.Join(dir, "damaged") }
func streamsDir(dir string) string { return filepath.Join(dir, "jetstream", "$G", "streams") }
