package workflow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"akm/assets/internal/yamldoc"
	"akm/internal/diag"
)

// beyondSchema are the faults that relate one part of a file to another, or that
// a JSON Schema cannot see for another reason.
var beyondSchema = strings.Fields(`unknown-step unknown-job unknown-param unknown-section missing-section
	duplicate-step-id duplicate-match dependency-cycle invalid-default unsupported-github-context
	unsupported-github-expression invalid-expression unknown-context unknown-member unknown-field hidden-step invalid-matrix`)

// mutate calls visit with each tree that differs from value in one place: a
// member removed, added or replaced.
func mutate(value any, visit func(any)) {
	for _, other := range []any{nil, true, 0, 7, 1.5, "", "word", "a b", []any{}, []any{"word"}, map[string]any{}} {
		visit(other)
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			mutate(item, func(changed any) { visit(slices.Replace(slices.Clone(value), i, i+1, changed)) })
		}
	case map[string]any:
		set := func(key string, member any) {
			changed := maps.Clone(value)
			changed[key] = member
			visit(changed)
		}
		set("surprise", "word")
		for key, member := range value {
			without := maps.Clone(value)
			delete(without, key)
			visit(without)
			mutate(member, func(changed any) { set(key, changed) })
		}
	}
}

func TestPublishedSchemasAgreeWithTheParser(t *testing.T) {
	for name, data := range fixtures(t, "good") {
		format, size, body := YAML, len(data), ""
		if filepath.Ext(name) == ".md" {
			end, _ := divide(string(data))
			format, size, body = Markdown, end, "\n"+string(data[end:])
		}
		published := compilePublished(t, "workflow-"+format+".schema.json")
		source, _ := yamldoc.NewSource(name, data)
		var tree any
		if err := json.Unmarshal(source.Parse(size).JSON(), &tree); err != nil {
			t.Fatal(err)
		}
		compare := func(tree any) {
			encoded, err := json.MarshalIndent(tree, "", " ")
			if err != nil {
				t.Fatal(err)
			}
			mismatch := published.Validate(tree)
			_, refusal := Parse(name, []byte("---\n"+string(encoded)+body))
			visible := slices.ContainsFunc(faultsOf(refusal), func(d diag.Diagnostic) bool {
				return !slices.Contains(beyondSchema, d.Code)
			})
			if refusal == nil && mismatch != nil || visible && mismatch == nil {
				t.Errorf("%s, changed:\nthe parser says %v\nthe schema says %v", name, refusal, mismatch)
			}
		}
		compare(tree)
		mutate(tree, compare)
	}
}

func compilePublished(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	data, err := os.ReadFile("../../schemas/" + name)
	if err != nil {
		t.Fatal(err)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	compiler := jsonschema.NewCompiler()
	if err := cmp.Or(err, compiler.AddResource(name, doc)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile(name)
}
