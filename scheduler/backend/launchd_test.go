package backend

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAPlistIsXMLThatHoldsTheCommandAsText(t *testing.T) {
	row := rowAt(t, "a--b", "0 12 13 * 5")
	row.Args = append(row.Args, "--note", "</string> & 100%\n")
	e, err := (launchd{}).Render(row)
	if err != nil {
		t.Fatal(err)
	}
	var plist struct {
		Args      []string `xml:"dict>array>string"`
		Env       []string `xml:"dict>dict>string"`
		Intervals []struct {
			Keys   []string `xml:"key"`
			Values []int    `xml:"integer"`
		} `xml:"dict>array>dict"`
	}
	if err := xml.Unmarshal([]byte(e.Text), &plist); err != nil {
		t.Fatalf("%v in\n%s", err, e.Text)
	}
	if !slices.Equal(plist.Args[1:], row.Args) || !slices.Equal(plist.Env, []string{"/opt/my tools:/bin"}) {
		t.Errorf("the command is %q with %q", plist.Args, plist.Env)
	}
	if in := plist.Intervals; len(in) != 2 ||
		!slices.Equal(in[0].Keys, []string{"Hour", "Minute", "Day"}) || !slices.Equal(in[0].Values, []int{12, 0, 13}) ||
		!slices.Equal(in[1].Keys, []string{"Hour", "Minute", "Weekday"}) || !slices.Equal(in[1].Values, []int{12, 0, 5}) {
		t.Errorf("intervals = %v", in)
	}
}

func TestWhatABackendCannotExpressPointsToServe(t *testing.T) {
	for _, c := range []struct {
		backend  Backend
		schedule string
	}{
		{crontab{}, "CRON_TZ=Asia/Tokyo 0 9 * * *"},
		{launchd{}, "CRON_TZ=Asia/Tokyo 0 9 * * *"},
		{launchd{}, "1-59 1-23 * * *"},
	} {
		if _, err := c.backend.Render(rowAt(t, "a", c.schedule)); !errors.Is(err, ErrInexpressible) {
			t.Errorf("%s on %s: %v", c.schedule, c.backend.Name(), err)
		}
	}
}

func TestAgentsAreLoadedReadBackAndRemoved(t *testing.T) {
	calls := filepath.Join(fakeProgram(t, "launchctl", `echo "$1" >>calls; [ "$1" = bootstrap ] && [ ! -e refuse ]`), "calls")
	l := launchd{dir: t.TempDir()}
	old := filepath.Join(l.dir, "com.akm.task.old.plist")
	if err := os.WriteFile(old, []byte("<string>--bundle</string><string>ops</string>"), 0o600); err != nil {
		t.Fatal(err)
	}
	e := install(t, l, rowAt(t, "a", "@daily"))
	table := read(t, l)
	if len(table.Entries) != 1 || table.Entries[0].Origin != e.Origin || !slices.Equal(table.Foreign, []ForeignRow{{"old", "ops", old, true, true}}) {
		t.Errorf("table = %+v", table)
	}
	if got, _ := os.ReadFile(calls); !strings.HasSuffix(string(got), "bootstrap\n") {
		t.Errorf("launchctl was called with %q", got)
	}
	if err := l.Write(t.Context(), nil, []string{"a"}); err != nil || len(read(t, l).Entries) != 0 {
		t.Errorf("the agent was not removed (%v)", err)
	}
	if err := os.WriteFile(filepath.Join(filepath.Dir(calls), "refuse"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := l.Write(t.Context(), []Entry{e}, nil); err == nil || len(read(t, l).Entries) != 0 {
		t.Errorf("an agent that launchd refused looks installed (%v)", err)
	}
}
