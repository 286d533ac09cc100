package github

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestAMatrixGivesGitHubsLegsInItsOrder(t *testing.T) {
	hundred := "[" + strings.Repeat("1,", 99) + "1]"
	for _, c := range [][2]string{
		{`{"v":[2,1],"os":["a","b"]}`, `{"os":"a","v":2} {"os":"b","v":2} {"os":"a","v":1} {"os":"b","v":1}`},
		// An entry adds to the combinations that it fits, may replace what another added, and never extends a leg that another made.
		{`{"k":["a","b"],"include":[{"x":1},{"k":"b","x":2},{"k":"c"},{"k":"c","y":3}]}`, `{"k":"a","x":1} {"k":"b","x":2} {"k":"c"} {"k":"c","y":3}`},
		{`{"include":[{"a":1},{"a":2}]}`, `{"a":1} {"a":2}`},
		{`{"include":[{"k":"b","x":1}],"exclude":[{"k":"b"}],"k":["a","b"]}`, `{"k":"a"} {"k":"b","x":1}`},
		// An entry compares as "==" does, and with as much of a nested value as it names.
		{`{"n":[4,6],"os":["Mac"],"exclude":[{"N":"4","os":"mac"}]}`, `{"n":6,"os":"Mac"}`},
		{`{"c":[{"a":1,"b":[2]},{"a":1,"b":[3]}],"exclude":[{"c":{"b":[3]}}]}`, `{"c":{"a":1,"b":[2]}}`},
		{`{"a":[]}`, "has no values"},
		{`{"a":"[1]"}`, "is not a list"},
		{`[1]`, "is not an object"},
		{`{"include":[]}`, "has no legs"},
		{`{"a":[1],"include":[{}]}`, "at least one key"},
		{`{"a":[1],"exclude":[{"b":1}]}`, "no key of the matrix"},
		{`{"a":[1,2,3],"b":` + hundred + `}`, "more than 256 legs"},
		{`{"a":[1,2],"b":` + hundred + `,"c":` + hundred + `}`, "more than 10000 combinations"},
	} {
		matrix, want := c[0], c[1]
		dimensions, err := Dimensions([]byte(matrix))
		var got []byte
		if err == nil {
			legs, fault := Legs(dimensions)
			for _, leg := range legs {
				got = append(append(got, ' '), leg...)
			}
			err = fault
		}
		if err == nil && string(bytes.TrimSpace(got)) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives%s (%v), want %s", matrix, got, err, want)
		}
	}
}

func TestLabelsNameThisMachineOrAQueue(t *testing.T) {
	for labels, want := range map[string]string{
		"self-hosted linux x64":       "<nil>",
		"X64 Self-Hosted":             "<nil>",
		"self-hosted gpu":             "gpu<nil>",
		"self-hosted macos arm64 mac": "mac<nil>",
		"self-hosted macos":           "macos<nil>",
		"self-hosted macos arm64":     "this machine is Linux on X64, and no label names a worker queue",
		"self-hosted a b":             `"a" and "b" both name a worker queue`,
		"linux x64":                   ErrHosted.Error(),
	} {
		if queue, err := Queue(strings.Fields(labels), "Linux", "X64"); queue+fmt.Sprint(err) != want {
			t.Errorf("%s: got %q, %v; want %s", labels, queue, err, want)
		}
	}
}

func TestOnlyAPlainWordIsInert(t *testing.T) {
	for _, text := range []string{"", "v1.2.3-rc+4", "@scope/pkg", "a=b,c:d_e", "größe"} {
		if !Inert(text) {
			t.Errorf("%q is refused", text)
		}
	}
	for _, c := range " \t\n\r\x00!\"#$%&'()*;<>?[\\]^`{|}~\u00a0\u2018\u201c" {
		if Inert("a" + string(c) + "b") {
			t.Errorf("%q is let through", c)
		}
	}
	if Inert("=ls") {
		t.Error("zsh would expand =ls")
	}
}
