package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"akm/cmd/akm/internal/app"
	"akm/internal/jsondoc"
)

func TestAResultOfAnyShapeIsCutToFitAndSaysWhere(t *testing.T) {
	var members []string
	for i := range 20_000 {
		members = append(members, fmt.Sprintf(`"key%d":%[1]d`, i))
	}
	for _, c := range []struct{ name, output, want string }{
		{"a short text", `"fine"`, `"output":"fine"}`},
		{"a long text", `"first ` + strings.Repeat("é", 1<<19) + ` last"`, `é last","shortened":"This is cut to fit: output, of 1048587 bytes.`},
		{"a text that JSON lengthens", `"` + strings.Repeat(`\u0001`, 40_000) + `"`, "bytes left out"},
		{"a long list", "[" + strings.Repeat("12345,", 100_000) + "0]", "output, to its first 3072 of 100001"},
		{"a wide object", "{" + strings.Join(members, ",") + "}", " of 20000"},
		{"a long key", `{"` + strings.Repeat("k", 1<<16) + `":1}`, "all of it"},
	} {
		root, _ := jsondoc.Parse("", []byte(`{"run":{"id":"01JFY3Q8"},"output":`+c.output+`}`))
		got := string(shorten(root, maxResult))
		if len(got) > maxResult || !json.Valid([]byte(got)) || !utf8.ValidString(got) || !strings.Contains(got, c.want) {
			t.Errorf("%s: %d bytes that end %s", c.name, len(got), got[max(len(got)-300, 0):])
		}
		if c.want != "all of it" && !strings.HasPrefix(got, `{"run":{"id":"01JFY3Q8"}`) {
			t.Errorf("%s: the run is lost from %.100s", c.name, got)
		}
	}
}

func TestALogsTailIsItsLastLinesCleaned(t *testing.T) {
	last := &tail{most: 3}
	log := "one\ntwo\n\x1b[31mthree\x1b[0m\r\n" + strings.Repeat("x", 5000) + "\nfive\n"
	for line := range strings.Lines(log) {
		_ = last.add(app.LogEntry{StepID: "a", Attempt: 1, Text: line})
	}
	if got, want := last.within(1<<20), []string{"a #1 | three", "a #1 | " + strings.Repeat("x", maxLine-7) + "…", "a #1 | five"}; !slices.Equal(got, want) || last.count != 5 {
		t.Errorf("got %.40q of %d lines", got, last.count)
	}
	if got := last.within(100); !slices.Equal(got, []string{"a #1 | five"}) {
		t.Errorf("in 100 bytes: %.40q", got)
	}
}
