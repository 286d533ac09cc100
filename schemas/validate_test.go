package schemas

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestValidateGivesThePathAndNeverTheValue(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"type":"integer"}`, `3`, ``},
		{`{"$schema":"https://example.invalid/dialect","type":"integer"}`, `3`, ``},
		{`{"type":"integer"}`, `"hunter2"`, `$ must be of type integer, not string`},
		{`{"type":"integer"}`, `1 hunter2`, `$ is not exactly one JSON value`},
		{`{"enum":["a",1,null]}`, `"hunter2"`, `$ must be one of "a", 1, null`},
		{`{"maximum":1.5}`, `99`, `$ must be at most 1.5`},
		{`{"pattern":"^a"}`, `"hunter2"`, `the schema is invalid: schema keyword "pattern" is not supported`},
		{`{"type":["string","null"]}`, `1`, `$ must be of type null or string, not number`},
		{`{"minimum":0}`, `1e99999999`, `$ must be at least 0`},
		{`{"oneOf":[{"type":"null"},{"enum":[1]}]}`, `"hunter2"`, `$ must match exactly one of the oneOf schemas`},
		{
			`{"properties":{"0":{"items":{"required":["n"],"additionalProperties":false}}}}`, `{"0":[{"x":"hunter2"}]}`,
			`$.0[0] lacks the required "n"; $.0[0] must not have "x"`,
		},
		{
			`{"items":{"maxLength":0}}`, `["a","a","a","a","a","a","a"]`,
			`$[0] must have at most 0 characters; $[1] must have at most 0 characters; $[2] must have at most 0 characters; ` +
				`$[3] must have at most 0 characters; $[4] must have at most 0 characters; and 2 more`,
		},
	} {
		got := ""
		if err := Validate([]byte(c.schema), []byte(c.value)); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s against %s:\n got %s\nwant %s", c.value, c.schema, got, c.want)
		}
	}
}

func TestValidateLoadsNoOtherFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Validate(fmt.Appendf(nil, `{"$ref":%q}`, "file://"+file), []byte(`1`))
	if err == nil || !strings.Contains(err.Error(), "the schema is invalid") {
		t.Fatalf("got %v, want the schema refused", err)
	}
}

func TestCheckSubsetLocatesEveryFault(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":["string","null"],"title":"t","x-note":1,"default":"a"}`:     ``,
		`{"properties":{"pattern":{"type":"string"}},"required":["pattern"]}`: ``,
		`{"properties":{"a":{"pattern":"x"}},"anyOf":[{"$ref":"#"},true]}`:    `anyOf/0/$ref anyOf/1 properties/a/pattern`,
		`{"type":"text","require":[],"minItems":-1,"enum":[[]]}`:              `enum minItems require type`,
		`{"required":true,"additionalProperties":{},"items":[{}]}`:            `additionalProperties items required`,
	} {
		var got []string
		for _, f := range CheckSubset([]byte(schema)) {
			got = append(got, strings.Join(f.Path, "/"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: faults at %q, want %q", schema, got, want)
		}
	}
	if len(CheckSubset([]byte(`{"title":5}`))) != 1 {
		t.Error("a title that is no text passed the check")
	}
}
