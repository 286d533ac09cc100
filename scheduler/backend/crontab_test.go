package backend

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"akm/internal/cron"
)

func rowAt(t *testing.T, id, schedule string) Row {
	t.Helper()
	s, err := cron.Parse(schedule)
	if err != nil {
		t.Fatal(err)
	}
	return Row{
		ID: id, Schedule: s, Log: filepath.Join(t.TempDir(), "100% log"),
		Origin: Origin{Ref: "main//tasks/" + id, BundleDir: "/my --> bundle", ConfigDir: "/config", Program: "/bin/akm"},
		Args:   []string{"task", "run", id, "--scheduled"}, Env: []string{"PATH=/opt/my tools:/bin"},
	}
}

func TestSchedulesAreSpeltInNumbers(t *testing.T) {
	for schedule, want := range map[string]string{
		"@WEEKLY":               "0 0 * * 0",
		"*/15 9-17 * * mon-fri": "*/15 9-17 * * 1-5",
		"5,6,7,30 */6 * jan 7":  "5-7,30 */6 * 1 0",
		"0 0 */10 * fri":        "0 0 1,11,21,31 * 5",
		"0,1 10-20/5 * * *":     "0-1 10,15,20 * * *",
	} {
		if got := cronFields(rowAt(t, "x", schedule).Schedule); got != want {
			t.Errorf("%q is %q, want %q", schedule, got, want)
		}
	}
}

// cronDialects give the shell the command that each family of crons would.
var cronDialects = map[string]func(string) string{
	"debian":  func(s string) string { return cutAtPercent(s, `%\`) },
	"vixie":   func(s string) string { return cutAtPercent(s, `%`) },
	"busybox": func(s string) string { return s },
}

func cutAtPercent(command, unescaped string) string {
	var b []byte
	for i := 0; i < len(command) && command[i] != '%'; i++ {
		if command[i] == '\\' && i+1 < len(command) {
			if i++; !strings.Contains(unescaped, command[i:i+1]) {
				b = append(b, '\\')
			}
		}
		b = append(b, command[i])
	}
	return string(b)
}

func TestAnyTextReachesTheProgramUnchanged(t *testing.T) {
	c := crontab{scripts: filepath.Join(t.TempDir(), "50% state")}
	row := rowAt(t, "x", "* * * * *")
	row.Program = "/bin/sh"
	pieces := []string{"%", `\`, "'", `"`, " ", "$HOME", "`id`", ";", "#", "~", "*", "é", "a", "=", "\t", "\n", strings.Repeat("long", 120)}
	words := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
	})
	for seed := range 60 {
		arg, value := words.Example(seed), words.Example(seed+1000)
		row.Args, row.Env = []string{"-c", `printf '%s|%s' "$V" "$1"`, "sh", arg}, []string{"V=" + value}
		e, err := c.Render(row)
		if err = errors.Join(err, c.prepare(e)); err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(e.Text, "\n")
		if len(lines) != 4 || len(lines[1]) > maxRow {
			t.Fatalf("not three short lines:\n%s", e.Text)
		}
		for name, dialect := range cronDialects {
			err := exec.Command("/bin/sh", "-c", dialect(strings.TrimPrefix(lines[1], "* * * * * "))).Run()
			if got, _ := os.ReadFile(row.Log); err != nil || string(got) != value+"|"+arg {
				t.Fatalf("%s: %s\ngave %q (%v), want %q", name, lines[1], got, err, value+"|"+arg)
			}
		}
	}
}

// fakeProgram puts a shell script first on PATH, and returns its directory.
func fakeProgram(t *testing.T, name, script string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\ncd \"${0%/*}\"\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":/usr/bin:/bin")
	return dir
}

func fakeCrontab(t *testing.T, table string) (path string) {
	t.Helper()
	path = filepath.Join(fakeProgram(t, "crontab", `if [ "$1" = -l ]; then cat table; else cat >table; fi`), "table")
	if err := os.WriteFile(path, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func install(t *testing.T, b Backend, row Row) Entry {
	t.Helper()
	e, err := b.Render(row)
	if err == nil {
		err = b.Write(t.Context(), []Entry{e}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func read(t *testing.T, b Backend) Table {
	t.Helper()
	table, err := b.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestRowsThatAreNotOursAreReportedAndKept(t *testing.T) {
	const others = "MAILTO=me \r\n\n# caf\xe9\n" +
		"# akm:task a BEGIN\n0 2 * * * /bin/akm task run a --bundle 'ops' --scheduled\n# akm:task a END\n" +
		"# akm:task b BEGIN\n# akm:disabled 0 2 * * * /bin/akm tasks run b\n# akm:task b END\n" +
		"@daily /usr/bin/akm tasks run c\n" +
		"# akm-engine:row d BEGIN {}\n0 0 * * * /bin/sh script\n" +
		"5 5 * * * backup   \n# akm task run e\n"
	path := fakeCrontab(t, others)
	c := crontab{scripts: t.TempDir()}
	e := install(t, c, rowAt(t, "d", "@daily"))
	table := read(t, c)
	want := []ForeignRow{
		{"a", "ops", "crontab line 5", true, true}, {"b", "", "crontab line 8", false, true},
		{"c", "", "crontab line 10", true, false}, {"d", "", "crontab line 12", true, true},
	}
	if !slices.Equal(table.Foreign, want) {
		t.Errorf("foreign = %v, want %v", table.Foreign, want)
	}
	if len(table.Entries) != 1 || table.Entries[0].Origin != e.Origin || table.Entries[0].Text != e.Text {
		t.Errorf("entries = %+v, want %+v", table.Entries, e)
	}
	if err := c.Write(t.Context(), nil, []string{"a", "d"}); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != others {
		t.Errorf("the table is now %q", got)
	}
}

func TestACopiedEntryIsBrokenUntilWrittenAgain(t *testing.T) {
	c, row := crontab{}, rowAt(t, "a", "@daily")
	e, _ := c.Render(row)
	path := fakeCrontab(t, e.Text+"1 1 * * * other\n"+e.Text+"2 2 * * * unended")
	if !read(t, c).Entries[0].Broken {
		t.Error("the copy was not noticed")
	}
	install(t, c, row)
	if got, _ := os.ReadFile(path); string(got) != e.Text+"1 1 * * * other\n2 2 * * * unended\n" {
		t.Errorf("the table is now %q", got)
	}
}

func TestALongCommandsScriptLastsAsLongAsItsRow(t *testing.T) {
	fakeCrontab(t, "")
	c, row := crontab{scripts: t.TempDir()}, rowAt(t, "a", "@daily")
	row.Env = []string{"PATH=" + strings.Repeat("/a/long/path:", 100)}
	script := c.scriptPath(install(t, c, row).script)
	if read(t, c).Entries[0].Broken {
		t.Error("a new entry is broken")
	}
	if err := os.Remove(script); err != nil || !read(t, c).Entries[0].Broken {
		t.Errorf("the loss of the script was not noticed (%v)", err)
	}
	install(t, c, row)
	install(t, c, rowAt(t, "a", "@daily"))
	if left, _ := os.ReadDir(c.scripts); len(left) != 0 {
		t.Errorf("left behind: %v", left)
	}
}
