package schemas

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"akm/internal/jsondoc"
)

// generator draws from small pools, so that schemas and values often meet.
type generator struct{ *rand.Rand }

var (
	someNames   = []string{"a", "b", "type"}
	someNumbers = []json.Number{"0", "-0", "1", "1.0", "1e0", "1.5", "-2", "10e-1", "9007199254740992", "9007199254740993", "1e400"}
	someTexts   = []string{"", "a", "1", "é😀", "abc"}
)

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func some[T any](g generator, from []T) (picked []any) {
	for _, i := range g.Perm(len(from))[:1+g.IntN(3)] {
		picked = append(picked, from[i])
	}
	return picked
}

func (g generator) value(depth int) any {
	switch g.IntN(4 + 2*min(depth, 2)) {
	case 0:
		return pick(g, []any{nil, true, false})
	case 1:
		return pick(g, someTexts)
	case 2, 3:
		return pick(g, someNumbers)
	case 4, 6:
		items := []any{}
		for range g.IntN(4) {
			items = append(items, g.value(depth-1))
		}
		return items
	default:
		object := map[string]any{}
		for range g.IntN(4) {
			object[pick(g, someNames)] = g.value(depth - 1)
		}
		return object
	}
}

func (g generator) schema(depth int) map[string]any {
	s := map[string]any{}
	for range min(g.IntN(4), depth) {
		switch key := pick(g, keywords); key {
		case "type":
			s[key] = pick(g, []any{pick(g, typeNames), some(g, typeNames)})
		case "enum":
			s[key] = []any{g.value(0), g.value(0), g.value(0)}
		case "required":
			s[key] = some(g, someNames)
		case "additionalProperties":
			s[key] = g.IntN(3) == 0
		case "properties":
			s[key] = map[string]any{pick(g, someNames): g.schema(depth - 1), pick(g, someNames): g.schema(depth - 1)}
		case "items", "not":
			s[key] = g.schema(depth - 1)
		case "allOf", "anyOf", "oneOf":
			s[key] = []any{g.schema(depth - 1), g.schema(depth - 1), g.schema(depth - 1)}[g.IntN(3):]
		case "minimum", "maximum":
			s[key] = pick(g, someNumbers)
		default:
			s[key] = g.IntN(4)
		}
	}
	return s
}

// faultsOf adds the place of each of the library's errors, and notes its keyword.
func faultsOf(places []string, e *jsonschema.ValidationError, broken map[string]bool) []string {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.AllOf:
		for _, cause := range e.Causes {
			places = faultsOf(places, cause, broken)
		}
		return places
	}
	broken[strings.Join(e.ErrorKind.KeywordPath(), "")] = true
	return append(places, strings.Join(append([]string{"$"}, e.InstanceLocation...), "."))
}

func TestRulesFindWhatAGeneralValidatorFinds(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	dotted := strings.NewReplacer("[", ".", "]", "")
	accepted, broken := 0, map[string]bool{}
	for range 2000 {
		schema, _ := json.Marshal(g.schema(4))
		ours, faults := read(schema)
		doc, _ := jsondoc.Decode(schema)
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("akm:schema", doc); err != nil || faults != nil {
			t.Fatal(string(schema), err, faults)
		}
		theirs := compiler.MustCompile("akm:schema")
		for range 25 {
			value := g.value(3)
			var got, want []string
			if e, ok := errors.AsType[*jsonschema.ValidationError](theirs.Validate(value)); ok {
				want = faultsOf(nil, e, broken)
			} else {
				accepted++
			}
			ours.check(nil, value, func(at *place, _ string) { got = append(got, dotted.Replace(at.String())) })
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				t.Fatalf("%v against %s: mismatches at %q, want %q", value, schema, got, want)
			}
		}
	}
	// Three keywords are broken only through the schemas within them.
	if len(broken) != len(keywords)-3 || accepted == 0 {
		t.Errorf("the cases broke only %v, and %d passed", broken, accepted)
	}
}
