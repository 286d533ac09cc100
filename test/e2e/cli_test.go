package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

func TestATerminalGetsTextAndNoControlSequenceOfTheUsers(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"odd": {"claude": "a\u001b]0;title\u0007b\u009b2Jc\u0008"}}}`)

	text := s.StartOnTerminal("models", "list").Wait().WantExit(0)
	if !strings.HasPrefix(text.Stdout, "ALIAS") || !strings.Contains(text.Stdout, `ab\u009b2Jc\u0008`) {
		t.Errorf("want a clean table from %s", text)
	}
	for _, format := range []string{"json", "jsonl", "yaml", "text", "md", "html"} {
		if r := s.StartOnTerminal("models", "list", "--format", format).Wait().WantExit(0); strings.ContainsAny(r.Stdout, "\x1b\a\b\u009b") {
			t.Errorf("%s lets a control character through: %q", format, r.Stdout)
		}
	}
	s.StartOnTerminal("models", "list", "--shape", "agent").Wait().Want("rows.alias=odd.model", "a\x1b]0;title\ab\u009b2Jc\b")
}

func TestErrorsAreColouredOnATerminalUnlessNoColorIsSet(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	if r := s.StartOnTerminal("bogus").Wait().WantExit(2); !strings.HasPrefix(r.Stdout, "\x1b[31merror:\x1b[0m Unknown command") {
		t.Errorf("got %q", r.Stdout)
	}
	s.Setenv("NO_COLOR", "1")
	if r := s.StartOnTerminal("bo\x1b[2Jgus").Wait().WantExit(2); strings.Contains(r.Stdout, "\x1b") {
		t.Errorf("got %q", r.Stdout)
	}
}

func TestAnUnknownCommandGoesToTheNextAkmOnPath(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	other := s.Program("other/akm", "#!/bin/sh\nprintf '%s|' \"$@\"; cat; exit 7\n")
	wrapper := s.Program("wrapper/akm", fmt.Sprintf("#!/bin/sh\nexec '%s' --quiet \"$@\"\n", e2e.Binary(t)))
	dir := func(program string) string { return strings.TrimSuffix(program, "/akm") }

	s.Setenv("PATH", s.Bin+":"+dir(other)+":/usr/bin:/bin")
	cmd := s.Command("search", "two words", "--limit", "3")
	cmd.Stdin = strings.NewReader("input")
	if r := s.StartCommand(cmd).Wait().WantExit(7); r.Stdout != "search|two words|--limit|3|input" {
		t.Errorf("got %s", r)
	}
	s.Run("bundle", "update").WantExit(7)
	s.OK("bundle", "list")

	// A wrapper that leads back to this program is passed over the second time.
	s.Setenv("PATH", dir(wrapper)+":"+s.Bin+":"+dir(other)+":/usr/bin:/bin")
	s.Run("search").WantExit(7)
	s.Setenv("PATH", dir(wrapper)+":"+s.Bin)
	s.Run("search").WantError(diag.UnknownCommand)
}

func TestTheOtherAkmCanRunFurtherCommandsThroughThisOne(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Program("other/akm", "#!/bin/sh\nif [ $1 = improve ]; then akm search; else echo found; fi\n")
	s.Setenv("PATH", s.Bin+":"+s.Bin+"/other")
	if r := s.OK("improve"); r.Stdout != "found\n" {
		t.Errorf("got %s", r)
	}
}

func TestConcurrentConfigSetsLoseNothing(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	var writers []*e2e.Running
	for i := range 20 {
		writers = append(writers, s.Start("config", "set", fmt.Sprintf("modelAliases.a%d.claude", i), "m"))
	}
	for _, w := range writers {
		w.Wait().WantExit(0)
	}
	s.OK("config", "list").Want("modelAliases.#", "20")
}

func TestASymlinkedConfigIsWrittenThroughItsLink(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	target := s.Write("dotfiles/akm.json", "{}")
	s.Setenv("AKM_CONFIG_DIR", s.Dir)
	if err := os.Symlink(target, s.Path("config.json")); err != nil {
		t.Fatal(err)
	}
	s.OK("config", "set", "defaults.engine", "codex")
	if !strings.Contains(s.Read(target), "codex") {
		t.Errorf("the link's target is still %s", s.Read(target))
	}
}
