package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"akm/internal/cron"
	"akm/internal/lazy"
)

// markerPrefix starts the text that marks a row as ours. AKM's is "akm:task".
const markerPrefix = "akm-engine:row"

// ErrNoScheduler means that the machine has no scheduler to hold rows.
var ErrNoScheduler = errors.New("there is no crontab program on PATH")

// ErrInexpressible means that the scheduler cannot fire at a schedule's times.
var ErrInexpressible = errors.New("run it with `akm serve` instead")

// Origin says what a row was made from. It is stored in the row's marker.
type Origin struct {
	Ref       string `json:"ref"`
	BundleDir string `json:"bundleDir"`
	// ConfigDir tells apart the installations that share one user's scheduler.
	ConfigDir string `json:"configDir"`
	Program   string `json:"program"`
}

// Row is one schedule entry, and the command that it starts.
type Row struct {
	ID string
	Origin
	Schedule *cron.Schedule
	Args     []string
	// Env holds NAME=value pairs.
	Env []string
	// Log takes the output of the latest firing.
	Log string
}

// Entry is a row as the scheduler holds it. Two entries with equal Text do the same.
type Entry struct {
	ID string
	Origin
	Text string
	// Env holds the NAME=value pairs of an installed entry. It is nil if they cannot be read back.
	Env []string
	// Broken is set on an installed entry that has to be written again to work.
	Broken bool

	// script is the text of a file that the entry runs, if it needs one.
	script string
	log    string
}

// ForeignRow is a row that looks like a task's, and is not ours to change: AKM's,
// an older release's, or one whose markers are damaged.
type ForeignRow struct {
	// ID is the task's, and Bundle is empty if the row names none.
	ID, Bundle string
	// Where is a line of the crontab, or a file.
	Where string
	// Active is false for a row that is commented out.
	Active bool
	// Marked is false for a row that may have been written by hand.
	Marked bool
}

// Table is what a scheduler holds.
type Table struct {
	Entries []Entry
	Foreign []ForeignRow
}

// Backend is an operating system's scheduler.
type Backend interface {
	// Name is "cron" or "launchd".
	Name() string
	// Read returns the installed rows. It fails rather than take a table that
	// it cannot read for an empty one.
	Read(ctx context.Context) (Table, error)
	// Render returns the entry for a row, and changes nothing.
	Render(row Row) (Entry, error)
	// Write installs entries, in place of any with their ids, and removes others by id.
	Write(ctx context.Context, put []Entry, remove []string) error
}

// ForSystem returns this machine's backend. It keeps its own files under stateDir.
func ForSystem(home, stateDir string) Backend {
	if runtime.GOOS == "darwin" {
		return launchd{dir: filepath.Join(home, "Library", "LaunchAgents")}
	}
	return crontab{scripts: filepath.Join(stateDir, "cron")}
}

// checkRow refuses what no backend can hold.
func checkRow(b Backend, row Row) error {
	if zone := row.Schedule.Zone; zone != nil {
		return fmt.Errorf("%s fires in the machine's time zone, and cannot follow CRON_TZ=%s: %w", b.Name(), zone, ErrInexpressible)
	}
	if strings.Contains(strings.Join(row.Args, ""), "\x00") {
		return fmt.Errorf("a command line cannot hold an input with a NUL character: %w", ErrInexpressible)
	}
	return nil
}

// valueAfter returns the word that follows flag, less any quotes.
func valueAfter(words []string, flag string) string {
	if i := slices.Index(words, flag); i >= 0 && i+1 < len(words) {
		return strings.Trim(words[i+1], `'"`)
	}
	return ""
}

var markerPattern = lazy.Regexp(markerPrefix + ` (\S+) BEGIN (\{.*\})`)

// marker is one line that is safe in a crontab comment and in an XML comment.
// JSON escapes line ends and angle brackets, and XML forbids "--".
func marker(id string, origin Origin) string {
	data, _ := json.Marshal(origin) // Strings always encode.
	return markerPrefix + " " + id + " BEGIN " + strings.ReplaceAll(string(data), "--", `-\u002d`)
}

func parseMarker(text string) (id string, origin Origin, ok bool) {
	m := markerPattern().FindStringSubmatch(text)
	if m == nil || json.Unmarshal([]byte(m[2]), &origin) != nil {
		return "", Origin{}, false
	}
	return m[1], origin, true
}
