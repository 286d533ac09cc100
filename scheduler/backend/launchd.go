package backend

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"akm/internal/atomicfile"
	"akm/internal/cron"
	"akm/internal/lazy"
)

const (
	labelPrefix    = "akm-engine.row."
	akmLabelPrefix = "com.akm.task."
	// maxIntervals bounds a plist, which spells out every combination of a schedule's fields.
	maxIntervals = 1024
)

// launchd is the user's agents: one property list for each entry.
type launchd struct{ dir string }

func (launchd) Name() string { return "launchd" }

func (l launchd) path(id string) string { return filepath.Join(l.dir, labelPrefix+id+".plist") }

var xmlTag = lazy.Regexp(`<[^>]*>`)

func (l launchd) Read(context.Context) (Table, error) {
	files, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Table{}, err
	}
	var table Table
	for _, file := range files {
		label, isPlist := strings.CutSuffix(file.Name(), ".plist")
		id, ours := strings.CutPrefix(label, labelPrefix)
		if !isPlist || !ours && !strings.HasPrefix(label, akmLabelPrefix) {
			continue
		}
		path := filepath.Join(l.dir, file.Name())
		data, err := os.ReadFile(path)
		if err != nil {
			return Table{}, err
		}
		if _, origin, ok := parseMarker(string(data)); ours && ok {
			table.Entries = append(table.Entries, Entry{ID: id, Origin: origin, Text: string(data), Env: agentEnv(data)})
			continue
		}
		words := strings.Fields(xmlTag().ReplaceAllString(string(data), " "))
		table.Foreign = append(table.Foreign, ForeignRow{
			ID: strings.TrimPrefix(id, akmLabelPrefix), Bundle: valueAfter(words, "--bundle"), Where: path, Active: true, Marked: true,
		})
	}
	return table, nil
}

// agentEnv reads back the variables that Render wrote, which are the only nested dictionary.
func agentEnv(plist []byte) (env []string) {
	var agent struct {
		Names  []string `xml:"dict>dict>key"`
		Values []string `xml:"dict>dict>string"`
	}
	if xml.Unmarshal(plist, &agent) != nil || len(agent.Names) != len(agent.Values) {
		return nil
	}
	for i, name := range agent.Names {
		env = append(env, name+"="+agent.Values[i])
	}
	return env
}

func (l launchd) Render(row Row) (Entry, error) {
	if err := checkRow(l, row); err != nil {
		return Entry{}, err
	}
	intervals := calendarIntervals(row.Schedule)
	if len(intervals) > maxIntervals {
		return Entry{}, fmt.Errorf("launchd would need %d calendar entries for this schedule, and %d is the limit: %w",
			len(intervals), maxIntervals, ErrInexpressible)
	}
	words := slices.Concat([]string{row.Program}, row.Args)
	if strings.ContainsFunc(strings.Join(slices.Concat(words, row.Env, []string{row.Log}), ""), notInXML) {
		return Entry{}, fmt.Errorf("a property list cannot hold a control character: %w", ErrInexpressible)
	}
	var b strings.Builder
	b.WriteString(xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">` + "\n")
	// The file's name gives the id, which may hold "--".
	fmt.Fprintf(&b, "<!-- %s -->\n<plist version=\"1.0\">\n<dict>\n", marker("agent", row.Origin))
	fmt.Fprintf(&b, "  <key>Label</key>%s\n  <key>ProgramArguments</key>\n  <array>\n", element("string", labelPrefix+row.ID))
	for _, word := range words {
		fmt.Fprintf(&b, "    %s\n", element("string", word))
	}
	b.WriteString("  </array>\n  <key>EnvironmentVariables</key>\n  <dict>\n")
	for _, pair := range row.Env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&b, "    %s%s\n", element("key", name), element("string", value))
	}
	b.WriteString("  </dict>\n  <key>StartCalendarInterval</key>\n  <array>\n")
	for _, interval := range intervals {
		fmt.Fprintf(&b, "    <dict>%s</dict>\n", interval)
	}
	fmt.Fprintf(&b, "  </array>\n  <key>StandardOutPath</key>%[1]s\n  <key>StandardErrorPath</key>%[1]s\n</dict>\n</plist>\n", element("string", row.Log))
	return Entry{ID: row.ID, Origin: row.Origin, Text: b.String(), log: row.Log}, nil
}

func notInXML(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

func element(name, text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // A strings.Builder takes every write.
	return "<" + name + ">" + b.String() + "</" + name + ">"
}

// calendarIntervals returns the contents of each dictionary, in which a key
// takes one value and a missing key is a wildcard. Days and weekdays get
// dictionaries of their own, so that either matches.
func calendarIntervals(s *cron.Schedule) []string {
	times := combine(combine(combine([]string{""}, "Month", s.Months), "Hour", s.Hours), "Minute", s.Minutes)
	if s.Days != nil && s.Weekdays != nil {
		return append(combine(times, "Day", s.Days), combine(times, "Weekday", s.Weekdays)...)
	}
	return combine(combine(times, "Day", s.Days), "Weekday", s.Weekdays)
}

func combine(intervals []string, key string, values []int) []string {
	if values == nil {
		return intervals
	}
	var all []string
	for _, interval := range intervals {
		for _, v := range values {
			all = append(all, interval+"<key>"+key+"</key><integer>"+strconv.Itoa(v)+"</integer>")
		}
	}
	return all
}

// Write goes on after an entry that fails, and returns all the failures.
func (l launchd) Write(ctx context.Context, put []Entry, remove []string) error {
	var failures []error
	for _, id := range remove {
		failures = append(failures, l.unload(ctx, id))
	}
	for _, e := range put {
		failures = append(failures, l.load(ctx, e))
	}
	return errors.Join(failures...)
}

func userDomain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func (l launchd) unload(ctx context.Context, id string) error {
	service := userDomain() + "/" + labelPrefix + id
	// Removing an agent that is not loaded fails too, and is no fault.
	if err := launchctl(ctx, "bootout", service); err != nil && launchctl(ctx, "print", service) == nil {
		return err
	}
	if err := os.Remove(l.path(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l launchd) load(ctx context.Context, e Entry) error {
	if err := errors.Join(l.unload(ctx, e.ID), os.MkdirAll(l.dir, 0o755), os.MkdirAll(filepath.Dir(e.log), 0o700)); err != nil {
		return err
	}
	if err := atomicfile.Replace(l.path(e.ID), []byte(e.Text), 0o644); err != nil {
		return err
	}
	if err := launchctl(ctx, "bootstrap", userDomain(), l.path(e.ID)); err != nil {
		// With its file in place, the next sync would take the agent for installed.
		return errors.Join(err, os.Remove(l.path(e.ID)))
	}
	return nil
}

func launchctl(ctx context.Context, args ...string) error {
	output, err := exec.CommandContext(ctx, "launchctl", args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("`launchctl %s` failed (%w): %s", strings.Join(args, " "), err, strings.TrimSpace(string(output)))
	}
	return nil
}
