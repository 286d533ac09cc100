package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manual returns the text of each page, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, path := range append(paths, "../../../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestEveryCommandInTheManualExistsWithItsFlags(t *testing.T) {
	var (
		line     = regexp.MustCompile("(?m)(?:^ *(?:\\$ )?|`|\\| |ExecStart=\\S*/)akm ((?:[a-z][a-z-]* ?)+)([^`#|;&\n]*)")
		fence    = regexp.MustCompile("(?ms)^```.*?^```$|`[^`\n]+`")
		quoted   = regexp.MustCompile(`'[^']*'|"[^"]*"`)
		longFlag = regexp.MustCompile(`[ \[]--([a-z][a-z-]*)`)
		// The manual names these as what is handed to AKM.
		foreign = regexp.MustCompile(`^(search|show|improve|remember|index)\b`)
	)
	root := newAKM().rootCommand()
	root.InitDefaultCompletionCmd()
	for path, text := range manual(t) {
		for _, m := range line.FindAllStringSubmatch(strings.Join(fence.FindAllString(text, -1), "\n"), -1) {
			cmd, rest, err := root.Find(strings.Fields(m[1]))
			if foreign.MatchString(m[1]) {
				continue
			}
			if err != nil || !cmd.Runnable() && len(rest) > 0 {
				t.Errorf("%s: there is no command in %q", path, m[0])
				continue
			}
			takesAnyFlag := strings.Contains(cmd.Use, " flags]")
			for _, f := range longFlag.FindAllStringSubmatch(" "+quoted.ReplaceAllString(m[2], ""), -1) {
				if cmd.Flag(f[1]) == nil && f[1] != "help" && !takesAnyFlag {
					t.Errorf("%s: %s has no --%s", path, cmd.CommandPath(), f[1])
				}
			}
		}
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	var (
		link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
		heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
		punctuation = regexp.MustCompile(`[^a-z0-9 _-]`)
	)
	pages := manual(t)
	anchors := map[string]bool{}
	for path, text := range pages {
		for _, m := range heading.FindAllStringSubmatch(text, -1) {
			anchors[path+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")] = true
		}
	}
	for path, text := range pages {
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(pages["../../../../README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !anchors[target+"#"+m[2]] {
				t.Errorf("%s: %s leads nowhere", path, m[0])
			}
		}
	}
}
