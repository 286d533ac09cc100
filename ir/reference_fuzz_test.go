package ir_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"akm/ir"
)

// FuzzReference holds Select to a walk of the decoded value.
func FuzzReference(f *testing.F) {
	f.Add("steps.a-b.output.items[1].name", `{"items":[0,{"name":null}]}`)
	f.Add("params.p[0][01]", `[[1,[2]]]`)
	f.Add("steps.output.output.output", `{"output":1,"Output":2}`)
	f.Add("params.p.", `{}`)
	f.Fuzz(func(t *testing.T, text, document string) {
		got, err := ir.Expression(text).Select(ir.JSON(document))
		param, step := ir.Expression(text).Root()
		if param == "" && step == "" {
			if err == nil {
				t.Fatalf("a malformed reference selects %s", got)
			}
			return
		}
		path, ok := strings.CutPrefix(text, "params."+param)
		if step != "" {
			path, ok = strings.CutPrefix(text, "steps."+step+".output")
		}
		if !ok {
			t.Fatalf("the root is given as param %q and step %q", param, step)
		}
		if !json.Valid([]byte(document)) {
			return
		}
		want, found := walk(decode(document), path)
		switch {
		case found != (err == nil):
			t.Fatalf("the value exists: %v, but the error is %v", found, err)
		case found && !reflect.DeepEqual(decode(string(got)), want):
			t.Fatalf("got %s, want %v", got, want)
		case !found && !strings.Contains(err.Error(), text):
			t.Fatalf("the error does not name the reference: %v", err)
		}
	})
}

func decode(document string) (value any) {
	dec := json.NewDecoder(strings.NewReader(document))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil {
		return err
	}
	return value
}

func walk(value any, path string) (_ any, found bool) {
	for _, name := range strings.Split(strings.ReplaceAll(path, "[", "."), ".")[1:] {
		if digits, isIndex := strings.CutSuffix(name, "]"); isIndex {
			list, _ := value.([]any)
			i, err := strconv.Atoi(digits)
			if err != nil || i >= len(list) {
				return nil, false
			}
			value = list[i]
			continue
		}
		object, _ := value.(map[string]any)
		if value, found = object[name]; !found {
			return nil, false
		}
	}
	return value, true
}
