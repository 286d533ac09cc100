package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"akm/internal/atomicfile"
	"akm/internal/lazy"
)

// crontab is the user's table, read and written through the crontab program.
// An entry is three lines: its marker, the row, and an end marker.
type crontab struct {
	// scripts is the directory for commands that do not fit in a row.
	scripts string
}

func (crontab) Name() string { return "cron" }

var (
	// The second form is BusyBox's, which names the user's file.
	noCrontab = lazy.Regexp(`(?i)^(crontab: )?no crontab for |^crontab: can't open '[^'/]+': No such file`)
	// Any release of AKM runs "task run" or "tasks run".
	taskCommand = lazy.Regexp(`akm.*\s'?tasks?'? '?run'? '?([A-Za-z0-9][A-Za-z0-9._-]*)`)
	otherMarker = lazy.Regexp(`^# (?:akm:task|` + markerPrefix + `) (\S+) BEGIN`)
)

func (c crontab) Read(ctx context.Context) (Table, error) {
	text, err := listCrontab(ctx)
	if err != nil {
		return Table{}, err
	}
	var table Table
	seen := map[string]int{}
	line, marked := 1, ""
	for _, part := range splitCrontab(text) {
		if first, repeated := seen[part.ID]; repeated {
			table.Entries[first].Broken = true
		} else if part.ID != "" {
			part.Broken, part.Env = c.lacksScript(part), installedEnv(part)
			seen[part.ID] = len(table.Entries)
			table.Entries = append(table.Entries, part)
		} else if foreign, ok := foreignRowIn(part.Text, marked); ok {
			foreign.Where = fmt.Sprintf("crontab line %d", line)
			table.Foreign = append(table.Foreign, foreign)
		}
		marked = ""
		if m := otherMarker().FindStringSubmatch(part.Text); m != nil && part.ID == "" {
			marked = m[1]
		}
		line += strings.Count(part.Text, "\n")
	}
	return table, nil
}

// foreignRowIn reads a line that is not ours. marked is the id in a marker just above it.
func foreignRowIn(line, marked string) (ForeignRow, bool) {
	words := strings.Fields(line)
	if len(words) == 0 {
		return ForeignRow{}, false
	}
	s := ForeignRow{ID: marked, Bundle: valueAfter(words, "--bundle"), Active: words[0][0] != '#', Marked: marked != ""}
	if m := taskCommand().FindStringSubmatch(line); m != nil && (s.Active || marked != "") {
		s.ID = m[1]
	}
	return s, s.ID != ""
}

// splitCrontab cuts a table into whole entries of ours, and single other lines,
// which have no id. Their texts add up to the table.
func splitCrontab(text string) []Entry {
	lines := slices.Collect(strings.Lines(text))
	var parts []Entry
	for i := 0; i < len(lines); i++ {
		id, origin, ok := parseMarker(lines[i])
		if ok && strings.HasPrefix(lines[i], "# "+markerPrefix) && i+2 < len(lines) && strings.TrimSpace(lines[i+2]) == endMarker(id) {
			parts = append(parts, Entry{ID: id, Origin: origin, Text: strings.Join(lines[i:i+3], "")})
			i += 2
		} else {
			parts = append(parts, Entry{Text: lines[i]})
		}
	}
	return parts
}

func endMarker(id string) string { return "# " + markerPrefix + " " + id + " END" }

func (c crontab) lacksScript(e Entry) bool {
	name := scriptName().FindString(e.Text)
	if name == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(c.scripts, name))
	return err != nil
}

func (c crontab) Write(ctx context.Context, put []Entry, remove []string) error {
	for _, e := range put {
		if err := c.prepare(e); err != nil {
			return err
		}
	}
	// The table is read again, to leave another editor the least time to be overwritten.
	before, err := listCrontab(ctx)
	if err != nil {
		return err
	}
	after := splice(before, put, remove)
	if after == before {
		return nil
	}
	if _, _, err := runCrontab(ctx, after, "-"); err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, name := range scriptName().FindAllString(after, -1) {
		kept[name] = true
	}
	for _, name := range scriptName().FindAllString(before, -1) {
		if !kept[name] {
			_ = os.Remove(filepath.Join(c.scripts, name)) // A script that stays is never run.
		}
	}
	return nil
}

// prepare makes the files that an entry needs before cron can see it.
func (c crontab) prepare(e Entry) error {
	if err := os.MkdirAll(filepath.Dir(e.log), 0o700); err != nil || e.script == "" {
		return err
	}
	if err := os.MkdirAll(c.scripts, 0o700); err != nil {
		return err
	}
	return atomicfile.Replace(c.scriptPath(e.script), []byte(e.script), 0o600)
}

// splice replaces entries where they stand, and adds new ones at the end.
func splice(table string, put []Entry, remove []string) string {
	replacement := map[string]string{}
	for _, id := range remove {
		replacement[id] = ""
	}
	for _, e := range put {
		replacement[e.ID] = e.Text
	}
	var b strings.Builder
	for _, part := range splitCrontab(table) {
		if text, ok := replacement[part.ID]; ok {
			part.Text, replacement[part.ID] = text, ""
		}
		b.WriteString(part.Text)
	}
	// Cron refuses a table whose last line has no end.
	if b.Len() > 0 && !strings.HasSuffix(b.String(), "\n") {
		b.WriteString("\n")
	}
	for _, e := range put {
		b.WriteString(replacement[e.ID])
	}
	return b.String()
}

func listCrontab(ctx context.Context) (string, error) {
	text, errorText, err := runCrontab(ctx, "", "-l")
	if err != nil && text == "" && noCrontab().MatchString(errorText) {
		return "", nil
	}
	return text, err
}

func runCrontab(ctx context.Context, input, arg string) (output, errorText string, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "crontab", arg)
	// Its messages are matched, so they must not be translated.
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err = cmd.Run()
	errorText = strings.TrimSpace(stderr.String())
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = ErrNoScheduler
	case err != nil:
		err = fmt.Errorf("`crontab %s` failed (%w): %s", arg, err, errorText)
	}
	return stdout.String(), errorText, err
}
