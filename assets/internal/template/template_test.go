package template

import (
	"strings"
	"testing"
)

var plain Syntax

func refused(text string) []Construct {
	var found []Construct
	for _, c := range plain.Scan(text) {
		if !c.Fenced {
			found = append(found, c)
		}
	}
	return found
}

func TestWhatAnotherToolWouldExpandIsFoundWithItsPlace(t *testing.T) {
	for _, c := range []struct {
		text         string
		line, column int
		name         string
	}{
		{"Compare $1 with red", 1, 9, "$1"},
		{"first\r\n\r\né `$0`.", 3, 4, "$0"},
		{"Use $2, then stop", 1, 5, "$2"},
		{"```\n$ARGUMENTS[0]\n```", 2, 1, "indexed"},
		{"~~~\n${ARGUMENTS:-x}\n~~~", 2, 1, "braced"},
		{"```sh\n${CLAUDE_PLUGIN_ROOT}/x\n```", 2, 1, "CLAUDE_"},
		{"- Status: !`git status`", 1, 11, "shell command"},
		{"(!`date`)", 1, 2, "shell command"},
		{"`` !`date` ``", 1, 4, "shell command"},
		{"```!\ndate\n```", 1, 1, "shell block"},
		{"Read @src/main.go.", 1, 6, "@path"},
		{"See **@README.md**", 1, 7, "@path"},
		{"@./notes and more", 1, 1, "@path"},
		{"In @docs/ look", 1, 4, "@path"},
		{"Load @~/.profile", 1, 6, "@path"},
		{"Load @Dockerfile", 1, 6, "@path"},
		{"```\ncode\n```\n$3", 4, 1, "$3"},
		{"```code``` is no fence\n$3", 2, 1, "$3"},
	} {
		found := refused(c.text)
		if len(found) != 1 || found[0].Line != c.line || found[0].Column != c.column || !strings.Contains(found[0].Name, c.name) {
			t.Errorf("%q: found %+v, want %s at %d:%d", c.text, found, c.name, c.line, c.column)
		}
	}
}

func TestPricesCodeAndMentionsArePlainText(t *testing.T) {
	for _, text := range []string{
		"Budget $250, $1.50, $1,000, $5k or $2M",
		"```sh\nawk '{n+=$3}'\n```",
		"1. Run:\n\n   ```\n   echo $1 !`x` @a/b.c\n   ```",
		"````\n```\n$1\n```\n````",
		"> ```\n> $1\n> ```",
		`$HOME ${USER} $(date) {{name}} {"a":{"b":1}} $ARGUMENTS_X $ARGUMENTS [optional]`,
		"Mail ada@example.org, ping @ada or @ada.lovelace, pin checkout@v4",
		"Install @types/node, @angular/common/http, @scope/* and @scope/pkg@1.2.3",
		"Decorate with @app.route( and `@src/main.go`",
		"Call `assert_eq!` and `!` or `not !` then `x`",
	} {
		if found := refused(text); found != nil {
			t.Errorf("%q: found %+v", text, found)
		}
	}
}

func TestOnlyTheExactPlaceholderIsReplaced(t *testing.T) {
	const text = "$ARGUMENTS$ARGUMENTS. $ARGUMENTS_X $ARGUMENTS[0] $ARGUMENTSé"
	if got, want := plain.Expand(text, "<$1>"), "<$1><$1>. $ARGUMENTS_X $ARGUMENTS[0] <$1>é"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("Fix $ARGUMENTS\n```\n$1\n```\n!`x` @a/b.c", "$ARGUMENTS")
	f.Add("`` ` !` @", "")
	f.Fuzz(func(t *testing.T, text, arguments string) {
		lines := strings.Split(text, "\n")
		for _, c := range plain.Scan(text) {
			if at := []rune(lines[c.Line-1])[c.Column-1]; !strings.ContainsRune("$!@", at) && !strings.Contains(c.Name, "block") {
				t.Errorf("%+v points at %q", c, at)
			}
		}
		// A second pass over the arguments would change the length.
		want := len(text) + plain.Placeholders(text)*(len(arguments)-len(placeholder))
		if got := plain.Expand(text, arguments); len(got) != want && !strings.Contains(text, `\`+placeholder) {
			t.Errorf("got %q, of %d bytes and not %d", got, len(got), want)
		}
	})
}
