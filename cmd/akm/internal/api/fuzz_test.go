package api

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"akm/ir"
)

// FuzzBody checks that a body is either refused as the client's fault, or fits the
// schema that the document gives and is read with nothing lost.
func FuzzBody(f *testing.F) {
	for _, seed := range []string{
		"", "null", "[]", "\ufeff{}\r\n", `{"ref": "a", "params": {"n": 1e400, "s": "\ud83d\ude00<", "z": null}}`, `{"ref": "a", "ref": "b"}`, `{"REF": "a"}`, "{\"ref\": \"\xff\"}",
		`{"from": "a", "refreeze": true, "files": "keep", "worktree": false}`, `{"maxUnits": 1.5}`, `{"maxTokens": 99999999999999999999}`, `{"maxCostUsd": 0.25}`,
		`{"step": "a[0]/b", "comment": null}`, `{"name": "go", "data": [{"a": -0.0}]}`, `payload=%7B%22a%22%3A+1%7D`, "payload=%zz",
	} {
		f.Add([]byte(seed))
	}
	checks := []func(*testing.T, []byte){
		checker[startBody](f), checker[forkBody](f), checker[resumeBody](f), checker[cancelBody](f), checker[answerBody](f), checker[signalBody](f),
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, check := range checks {
			check(t, data)
		}
		payload, err := payloadOf(data)
		if again, _ := ir.Canonicalize(payload); err == nil && !bytes.Equal(again, payload) || err != nil && statusOf(err) != http.StatusBadRequest {
			t.Errorf("the payload is read as %s: %v", payload, err)
		}
	})
}

func checker[Body any](f *testing.F) func(*testing.T, []byte) {
	described, _ := json.Marshal(newSchemas().infer(reflect.TypeFor[Body]()))
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(described))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("body.json", document); err != nil {
		f.Fatal(err)
	}
	schema := compiler.MustCompile("body.json")
	return func(t *testing.T, data []byte) {
		body, err := decode[Body](data)
		if err != nil {
			if statusOf(err) != http.StatusBadRequest {
				t.Errorf("as a %T, it gives the status %d: %v", body, statusOf(err), err)
			}
			return
		}
		var given, kept map[string]ir.JSON
		text, _ := canonical(data)
		encoded, _ := ir.Encode(body)
		if json.Unmarshal(text, &given) != nil || json.Unmarshal(encoded, &kept) != nil {
			t.Fatalf("%s is read as %s", text, encoded)
		}
		// A null is as if the member were left out.
		maps.DeleteFunc(given, func(_ string, value ir.JSON) bool { return string(value) == "null" })
		for name, value := range given {
			// A cost is a float, and an empty value is not encoded.
			if kept[name] != nil && name != "maxCostUsd" && !bytes.Equal(kept[name], value) && string(value) != "-0" || kept[name] == nil && len(value) > len("false") {
				t.Errorf("%s is %s, and is read as %s", name, value, kept[name])
			}
		}
		text, _ = ir.Encode(given)
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err := schema.Validate(instance); err != nil {
			t.Errorf("%s is taken as a %T: %v", text, body, err)
		}
	}
}
