package task

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"akm/internal/diag"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func faultsOf(err error) []diag.Diagnostic {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		return e.Diagnostics
	}
	return nil
}

// ecmaPattern is a pattern as JSON Schema reads it, lookaheads included.
type ecmaPattern struct{ *regexp2.Regexp }

func (p ecmaPattern) MatchString(s string) bool {
	matched, _ := p.Regexp.MatchString(s)
	return matched
}

func compileSchema(t *testing.T, compiler *jsonschema.Compiler, files fs.FS, name string) *jsonschema.Schema {
	t.Helper()
	names, err := fs.Glob(files, "*.schema.json")
	must(t, err)
	for _, name := range names {
		data, err := fs.ReadFile(files, name)
		must(t, err)
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		must(t, err)
		must(t, compiler.AddResource("file:///"+name, doc))
	}
	schema, err := compiler.Compile("file:///" + name)
	must(t, err)
	return schema
}

// runTimeRules match the faults that no JSON Schema is asked to see.
var runTimeRules = []string{
	`^invalid-cron `, `^invalid-default `, `^invalid-schedule-inputs `, `about 24 days`, `not a canonical ref`, `^workflow-env-unsupported `,
}

// unusable match values that AKM's schema lets pass, but that no process, engine
// or validator could use as they were meant.
var unusable = []string{
	`free of NUL`, `"tools" has a bracket`, `"tools" has an empty name`,
	`unknown schema keyword`, `keyword "title" must be text`, `keyword "type" must be`, `distinct property names`,
}

// beyondOurSchemas are all the faults that the published schemas leave to the parser.
var beyondOurSchemas = slices.Concat(runTimeRules, []string{`free of NUL`, `"tools" has a bracket`, `unknown schema keyword`})

// agree fails unless the parser and the schema give each generated document the
// same verdict, or the parser refuses it only for some of the rules.
func agree(t *testing.T, schema *jsonschema.Schema, version int, rules []string) {
	t.Helper()
	const documents = 5000
	g := generator{rand.New(rand.NewPCG(1, 2))}
	var accepted, refused, byRule int
	anyRule := regexp.MustCompile(strings.Join(rules, "|"))
	beyondRules := func(d diag.Diagnostic) bool { return !anyRule.MatchString(d.Code + " " + d.Message) }
	reported := map[string]bool{}
	for range documents {
		data := g.task(version)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		must(t, err)
		mismatch := schema.Validate(instance)
		_, refusal := Parse("x.yml", data)
		switch faults := faultsOf(refusal); {
		case refusal == nil && mismatch == nil:
			accepted++
		case refusal != nil && mismatch != nil:
			refused++
		case refusal == nil:
			if !reported[mismatch.Error()] {
				t.Errorf("only the schema refuses %s: %v", data, mismatch)
			}
			reported[mismatch.Error()] = true
		case slices.ContainsFunc(faults, beyondRules):
			if !reported[faults[0].Message] {
				t.Errorf("only the parser refuses %s: %v", data, refusal)
			}
			reported[faults[0].Message] = true
		default:
			byRule++
		}
	}
	t.Logf("both accept %d, both refuse %d, and a listed rule refuses %d", accepted, refused, byRule)
	if min(accepted, refused) < documents/5 {
		t.Error("the documents are too one-sided to show agreement")
	}
}

func TestTheParserAgreesWithAKMsVersion4Schema(t *testing.T) {
	t.Parallel()
	const dir, name = "../../../shared/spec", "akm-task-v4.schema.json"
	if _, err := os.Stat(dir + "/" + name); err != nil {
		t.Skip("AKM's schema is not here")
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		re, err := regexp2.Compile(pattern, regexp2.ECMAScript)
		return ecmaPattern{re}, err
	})
	agree(t, compileSchema(t, compiler, os.DirFS(dir), name), 4, slices.Concat(runTimeRules, unusable))
}

func TestTheParserAgreesWithThePublishedVersion4Schema(t *testing.T) {
	t.Parallel()
	agree(t, compileSchema(t, jsonschema.NewCompiler(), os.DirFS("../../schemas"), "task-v4.schema.json"), 4, beyondOurSchemas)
}

func TestTheParserAgreesWithThePublishedVersion3Schema(t *testing.T) {
	t.Parallel()
	agree(t, compileSchema(t, jsonschema.NewCompiler(), os.DirFS("../../schemas"), "task-v3.schema.json"), 3, beyondOurSchemas)
}
