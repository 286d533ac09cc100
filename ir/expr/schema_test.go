package expr_test

import (
	"strings"
	"testing"

	"akm/ir/expr"
)

func TestRulesOut(t *testing.T) {
	const (
		a = `{"type": "object", "additionalProperties": false, "properties": {"files": {"type": "array", "maxItems": 2, "items": {"type": "string"}}, "Note": {}}}`
		b = `{"additionalProperties": false, "properties": {"other": {"enum": [1, "x"]}}}`
	)
	for _, c := range []struct{ schema, path, want string }{
		{"", ".a[0]", ""},
		{`{"type": ["object", "null"]}`, ".a.b[3]", ""},
		{a, ".files[1]", ""},
		{a, ".note.any", ""},
		{a, ".filez[0]", `the schema rules out filez: it has no field "filez" (did you mean "files"?); it has "files", "Note"`},
		{a, "[0]", `it is of type object, which has no items; it has "files", "Note"`},
		{a, ".files.length", "files is of type array, which has no fields"},
		{a, ".files[0].name", "files[0] is of type string"},
		{a, ".files[2]", "at most 2 items"},
		{b, ".other.x", "enum"},
		{`{"anyOf": [` + a + `,` + b + `]}`, ".other", ""},
		{`{"oneOf": [` + a + `,` + b + `]}`, ".third", `"Note", or has no field "third"; it has "other"`},
		{`{"anyOf": [` + a + `,` + b + `]}`, ".files.x", "of type array"},
		{`{"anyOf": [` + a + `, {}]}`, ".files.x", ""},
		{`{"allOf": [{}, ` + a + `]}`, ".other", "no field"},
		{`{"not": ` + a + `}`, ".other", ""},
	} {
		path, _ := parse(t, "x"+c.path).IsPath()
		err := expr.RulesOut([]byte(c.schema), path[1:])
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %s: got %v, want %q", c.path, c.schema, err, c.want)
		}
	}
}

func TestAMemberKeepsItsPartOfTheSchema(t *testing.T) {
	const declares = `{"properties": {"a": {"properties": {"b": {}}}}}`
	for schema, want := range map[string]string{
		declares:                            `{"properties": {"b": {}}}`,
		`{"anyOf": [{}, ` + declares + `]}`: `{"anyOf":[{},{"properties": {"b": {}}}]}`,
		`{"allOf": [{}, ` + declares + `]}`: `{"properties": {"b": {}}}`,
		`{"properties": {"a": {}}, "oneOf": [` + declares + `]}`: `{"allOf":[{},{"properties": {"b": {}}}]}`,
	} {
		s := scope{"x": {JSON: []byte(`{"a": {}}`), Schema: []byte(schema)}}
		v, err := parse(t, "x.a").Eval(s, expr.Strict)
		if err != nil || string(v.Schema) != want {
			t.Errorf("%s gives %s and error %v, want %s", schema, v.Schema, err, want)
		}
		s["item"] = v
		for _, text := range []string{"x.a", "item"} {
			if b, c := outcome(t, text+".b", s, expr.Strict), outcome(t, text+".c", s, expr.Strict); b != "null" || !strings.HasPrefix(c, "error") {
				t.Errorf("under %s, the declared field of %s gives %s, and another %s", schema, text, b, c)
			}
		}
	}
}
