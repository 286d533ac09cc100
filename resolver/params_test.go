package resolver

import (
	"errors"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir"
)

func TestParamFlagsAreCoercedByTheirDeclaredType(t *testing.T) {
	const bare = "<bare>"
	for _, c := range []struct {
		schema string
		values []string
		want   string
	}{
		{`{}`, nil, `{}`},
		{`{}`, []string{"007"}, `{"p":"007"}`},
		{`{"type":["integer","string"]}`, []string{" 7"}, `{"p":" 7"}`},
		{`{"type":"string","default":"d"}`, nil, `{"p":"d"}`},
		{`{"type":"string","default":"d"}`, []string{""}, `{"p":""}`},
		{`{"type":"boolean","default":true}`, []string{"false"}, `{"p":false}`},
		{`{"type":"boolean"}`, []string{bare}, `{"p":true}`},
		{`{"type":"integer"}`, []string{"-1e3"}, `{"p":-1000}`},
		{`{"type":"integer"}`, []string{"9007199254740993"}, `{"p":9007199254740993}`},
		{`{"type":"number"}`, []string{"+0.12345678901234567890123"}, `{"p":0.12345678901234567890123}`},
		{`{"type":"number"}`, []string{".50"}, `{"p":0.5}`},
		{`{"type":["null","integer"]}`, []string{"null"}, `{"p":null}`},
		{`{"type":"object","required":["a"]}`, []string{`{"b": "<", "a": 1}`}, `{"p":{"a":1,"b":"<"}}`},
		{`{"type":"array"}`, []string{`[1, "a"]`}, `{"p":[1,"a"]}`},
		{`{"type":"array"}`, []string{"a,b"}, `{"p":["a,b"]}`},
		{`{"type":"array"}`, []string{"[a]", "b"}, `{"p":["[a]","b"]}`},
		{`{"type":"array","items":{"type":"integer"}}`, []string{"2", "1"}, `{"p":[2,1]}`},
		{`{"type":["array","integer"]}`, []string{"2"}, `{"p":2}`},
		{`{"type":"string","required":true}`, []string{"a"}, `{"p":"a"}`},

		{`{"type":"string","required":true}`, nil, `--p is required`},
		{`{"type":"string"}`, []string{bare}, `--p needs a value`},
		{`{"type":"string"}`, []string{"a", "b"}, `--p is given 2 times, and is not a list`},
		{`{"type":"string"}`, []string{"\xff"}, `--p is not UTF-8 text`},
		{`{"type":"boolean"}`, []string{"yes"}, `--p must be true or false`},
		{`{"type":"integer"}`, []string{"1.5"}, `--p must be a whole number`},
		{`{"type":"integer"}`, []string{"9007199254740993.5"}, `--p must be a whole number`},
		{`{"type":"integer","maximum":9007199254740993}`, []string{"9007199254740994"}, `--p does not fit its schema: $ must be at most 9007199254740993`},
		{`{"type":"number"}`, []string{"NaN"}, `--p must be a finite number`},
		{`{"type":"number"}`, []string{"1e999"}, `--p must be a finite number`},
		{`{"type":"array"}`, []string{"[a]"}, `--p must be a JSON array`},
		{`{"type":["array","null"]}`, []string{"a"}, `--p must be a JSON array, or null`},
		{`{"enum":["a"]}`, []string{"b"}, `--p does not fit its schema: $ must be one of "a"`},
	} {
		var flags []Flag
		for _, value := range c.values {
			flags = append(flags, Flag{Name: "p", Value: value, Bare: value == bare})
		}
		params, _, err := BindParams(map[string]ir.JSON{"p": ir.JSON(c.schema)}, flags)
		got := string(params)
		if diag.CodeOf(err) == diag.InputBindingInvalid {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s given %q: got %s (%v), want %s", c.schema, c.values, got, err, c.want)
		}
	}
}

func TestAnUndeclaredParamIsAnUnknownFlag(t *testing.T) {
	_, _, err := BindParams(map[string]ir.JSON{"base_branch": ir.JSON(`{}`)}, []Flag{{Name: "base-branch", Value: "main"}})
	if e, ok := errors.AsType[*diag.Error](err); !ok || e.Code != diag.UnknownFlag || e.Hint != "Did you mean --base_branch?" {
		t.Errorf("got %#v", err)
	}
}

func TestASecretLookingParamWarnsWithoutItsValue(t *testing.T) {
	declared := map[string]ir.JSON{"api_key": ir.JSON(`{}`), "topic": ir.JSON(`{}`)}
	_, warnings, err := BindParams(declared, []Flag{{Name: "api_key", Value: "hunter2hunter2"}, {Name: "topic", Value: "gardening"}})
	if err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "--api_key ") || strings.Contains(warnings[0], "hunter2") {
		t.Errorf("got %q, %v", warnings, err)
	}
}
