package backend

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnyEnvironmentIsReadBackFromAnInstalledEntry(t *testing.T) {
	c := crontab{scripts: filepath.Join(t.TempDir(), "it's 50% state")}
	row := rowAt(t, "x", "* * * * *")
	row.Program = "/a=b c/akm"
	pieces := []string{"%", `\`, "'", `"`, " ", "$HOME", "<", "&", "é", "a", "B=", "\t", "\r", "\n", strings.Repeat("long", 120)}
	values := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6)
	for seed := range 200 {
		row.Env = []string{"A=" + strings.Join(values.Example(seed), ""), "PATH=" + strings.Join(values.Example(seed+1000), "")}
		e, err := c.Render(row)
		if err == nil {
			err = c.prepare(e)
		}
		if got := installedEnv(e); err != nil || !slices.Equal(got, row.Env) {
			t.Fatalf("cron: got %q (%v), want %q", got, err, row.Env)
		}
		e, err = launchd{}.Render(row)
		if got := agentEnv([]byte(e.Text)); err != nil || !slices.Equal(got, row.Env) {
			t.Fatalf("launchd: got %q (%v), want %q", got, err, row.Env)
		}
	}
}

func TestPartOfAnEditedEnvironmentIsNotTakenForTheWhole(t *testing.T) {
	e, err := crontab{}.Render(rowAt(t, "x", "* * * * *"))
	e.Text = strings.Replace(e.Text, "PATH=", "A=b HOME=$OTHER PATH=", 1)
	if got := installedEnv(e); err != nil || got != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
