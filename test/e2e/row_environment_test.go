//go:build linux

package e2e_test

import (
	"os"
	"strings"
	"testing"
)

func TestARowKeepsItsEnvironmentUntilRebound(t *testing.T) {
	// The second is too long for a row, which then runs a script.
	for name, filler := range map[string]string{"in the row": "", "in a script": strings.Repeat("/filler:", 150)} {
		t.Run(name, func(t *testing.T) {
			s := withRows(t)
			short := s.Bin + ":/usr/bin:/bin"
			s.Program("it's 50% here/tool", "#!/bin/sh\necho \"$CLAUDE_CONFIG_DIR $CODEX_HOME\" >~/seen\n")
			s.Setenv("PATH", filler+s.Bin+"/it's 50% here:"+short)
			s.Setenv("CLAUDE_CONFIG_DIR", "/work account")
			s.Setenv("CODEX_HOME", "codex")
			s.OK("task", "add", "a", "--schedule", "@daily", "--command", "tool")

			s.Setenv("PATH", short)
			s.Setenv("CLAUDE_CONFIG_DIR", "")
			s.Setenv("CODEX_HOME", "")
			added := s.OK("task", "add", "b", "--schedule", "@daily", "--command", "true").Want("sync.unchanged", `["a"]`)
			if strings.Contains(added.Stdout, "--rebind") {
				t.Errorf("a shorter PATH is no reason to rebind: %s", added)
			}
			s.OK("task", "doctor").Want("bindings.id=a.status", "ok")
			s.Write("~/akm/tasks/a.yml", "version: 4\nrun: tool\nschedule: '* * * * *'\n")
			s.OK("task", "sync").Want("updated", `["a"]`)
			fireRow(s, "a").WantExit(0)
			if got, want := s.Read("~/seen"), "/work account "+s.Path("codex")+"\n"; got != want {
				t.Errorf("the tool saw %q, want %q", got, want)
			}

			s.Setenv("PATH", short+":/new")
			s.Setenv("CODEX_HOME", "/other")
			wantRowText(t, s.OK("task", "sync").Want("updated", "[]").Get("warnings.0"), "CODEX_HOME, PATH", "--rebind")
			s.OK("task", "sync", "--rebind").Want("updated", `["a","b"]`)
			if table := s.Read("~/crontab"); strings.Count(table, "CODEX_HOME=/other") != 2 || strings.Contains(table, "CLAUDE") {
				t.Errorf("the table is now:\n%s", table)
			}
		})
	}
}

func TestARowFollowsItsWorkingBundleWhenThatMoves(t *testing.T) {
	s := withRows(t)
	s.Write("old/tasks/a.yml", scheduledShellTask("* * * * *"))
	s.Setenv("AKM_BUNDLE_DIR", "old")
	s.OK("task", "enable", "a")
	if err := os.Rename(s.Path("old"), s.Path("new")); err != nil {
		t.Fatal(err)
	}
	s.Setenv("AKM_BUNDLE_DIR", "new")
	s.OK("task", "sync").Want("updated", `["a"]`)
	fireRow(s, "a").WantExit(0)
}

func TestARowUsesTheCallersJournalOrIsNotInstalled(t *testing.T) {
	s := withRows(t)
	s.Setenv("AKM_JOURNAL_URL", "tls://127.0.0.1:1")
	for _, name := range []string{"CA", "CERT", "KEY"} {
		s.Write(name+".pem", "")
		s.Setenv("AKM_JOURNAL_"+name, name+".pem")
	}
	s.OK("task", "add", "a", "--schedule", "@daily", "--command", "true")
	table := s.Read("~/crontab")
	wantRowText(t, table, "AKM_JOURNAL_CA="+s.Path("CA.pem"), "AKM_JOURNAL_CERT="+s.Path("CERT.pem"), "AKM_JOURNAL_KEY="+s.Path("KEY.pem"))

	s.Setenv("AKM_JOURNAL_URL", "tls://me:hunter2@127.0.0.1:1")
	added := s.OK("task", "add", "b", "--schedule", "@daily", "--command", "true").Want("sync.installed", "[]")
	wantRowText(t, added.Get("sync.failures.0.reason"), "AKM_JOURNAL_CREDS", "akm serve")
	s.Run("task", "sync", "--rebind").WantExit(1).Want("failures.#", "2")
	if got := s.Read("~/crontab"); got != table {
		t.Errorf("the table is now:\n%s", got)
	}
}
