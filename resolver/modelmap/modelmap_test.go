package modelmap

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver/config"
)

const engines = `{"engines": {
	"lab": {"kind": "llm", "endpoint": "http://localhost/chat/completions", "model": "lab-1", "temperature": 1, "extraParams": {"a": 1}},
	"sdk": {"kind": "agent", "platform": "opencode-sdk", "llmEngine": "lab"},
	"sdk-own": {"kind": "agent", "platform": "opencode-sdk", "llmEngine": "lab", "model": "own"},
	"desk": {"kind": "agent", "platform": "claude", "modelAliases": {"Rooted": "desk-1"}}},
	"modelAliases": {"rooted": {"claude": "root-claude", "llm": "root-llm", "*": "root-any"}, "partial": {"codex": "root-codex"}}}`

func load(t *testing.T, models string) (*Map, error) {
	t.Helper()
	dirs := config.Dirs{Config: t.TempDir()}
	if err := errors.Join(os.WriteFile(dirs.ConfigFile(), []byte(engines), 0o600), os.WriteFile(dirs.ModelsFile(), []byte(models), 0o600)); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(dirs)
	if err != nil {
		t.Fatal(err)
	}
	return Load(cfg)
}

func file(aliases string) string { return `{"version": 1, "aliases": {` + aliases + `}}` }

// schemaFault checks a file against the published schema.
func schemaFault(t *testing.T, text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../schemas/models.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func TestLookup(t *testing.T) {
	for _, c := range []struct{ name, aliases, model, engine, want string }{
		{"case is ignored", `"Mine": {"CLAUDE": "x"}`, "MINE", "desk", "x"},
		{"an exact id keeps its case", ``, "Opus", "claude", "Opus"},
		{"a result is not looked up again", `"a": {"claude": "fast"}`, "a", "claude", "fast"},
		{"inference alone keeps the built-in model", `"fast": {"claude": {"inference": {"a": 1}}}`, "fast", "claude", `claude-haiku-4-5{"a":1}`},
		{"a wildcard overlays built-in columns", `"fast": {"model": "w"}`, "fast", "claude", "w"},
		{"a wildcard serves other engines", `"fast": {"*": "w"}`, "fast", "lab", "w"},
		{
			"a wildcard yields field by field", `"a": {"model": "w", "inference": {"x": {"p": 1, "q": [1]}}, "pi": {"model": "c", "inference": {"x": {"q": []}}}}`,
			"a", "pi", `c{"x":{"p":1,"q":[]}}`,
		},
		{"null clears inference", `"a": {"model": "w", "inference": {"x": 1}, "pi": {"inference": null}}`, "a", "pi", "wnull"},
		{"a wildcard with no model serves no other engine", `"fast": {"inference": {"x": 1}}`, "fast", "pi", "unmapped"},
		{
			"an engine displaces the model and lends inference", `"fast": {"claude": {"engine": "lab", "inference": {"extraParams": {"b": 2}}}}`,
			"fast", "claude", `lab-1{"extraParams":{"a":1,"b":2},"temperature":1}`,
		},
		{"a model displaces the engine", `"a": {"engine": "lab", "pi": "c"}`, "a", "pi", "c"},
		{"an sdk engine takes its connection's column", `"fast": {"lab": "small"}`, "fast", "sdk", "small"},
		{"an sdk engine with a model keeps its own", `"fast": {"lab": "small"}`, "fast", "sdk-own", "opencode/claude-haiku-4-5"},
		{"the engine's table beats the root's", `"rooted": {"claude": "x"}`, "rooted", "desk", "desk-1"},
		{"the root table beats the files", `"rooted": {"claude": "x"}`, "rooted", "claude", "root-claude"},
		{"llm catches llm engines", ``, "rooted", "lab", "root-llm"},
		{"a star catches the rest", ``, "rooted", "pi", "root-any"},
		{"the files serve what the root table lacks", `"partial": {"pi": "x"}`, "partial", "pi", "x"},
		{"an alias of the root table is known", ``, "partial", "pi", "unmapped"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, err := load(t, file(c.aliases))
			if err := errors.Join(err, schemaFault(t, file(c.aliases))); err != nil {
				t.Fatal(err)
			}
			engine, _ := m.cfg.Engine(c.engine)
			entry, _, err := m.Lookup(c.model, engine)
			got := entry.Model
			if !entry.Inference.IsZero() {
				inference, _ := ir.Canonical(entry.Inference)
				got += string(inference)
			}
			if diag.CodeOf(err) == diag.InvalidConfig {
				got = "unmapped"
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestTheBuiltInMapFitsThePublishedSchema(t *testing.T) {
	if err := schemaFault(t, assets.BuiltInModels()); err != nil {
		t.Error(err)
	}
}

func TestABadMapIsRefusedAndTheSchemaAgrees(t *testing.T) {
	for _, c := range []struct {
		text, code string
		// beyondSchema marks a rule that needs the config, the overlay or case folding.
		beyondSchema bool
	}{
		{`{"aliases": {}}`, "missing-key", false},
		{`{"version": "1", "aliases": {}}`, "unsupported-version", false},
		{`{"version": 1, "aliases": {}, "extra": 1}`, "unknown-key", false},
		{file(`"a": {}`), "empty-alias", false},
		{file(`"a": "x"`), "empty-alias", false},
		{file(`"a_b": {"pi": "x"}`), "invalid-name", false},
		{file(`"a": {"pi": " x"}`), "invalid-value", false},
		{file(`"a": {"pi": {}}`), "wrong-type", false},
		{file(`"a": {"pi": {"mode": "x"}}`), "unknown-key", false},
		{file(`"a": {"pi": {"model": "x", "engine": "lab"}}`), "conflicting-keys", false},
		{file(`"a": {"model": "x", "inference": []}`), "wrong-type", false},
		{file(`"a": {"model": "x", "*": "y"}`), "duplicate-key", false},
		{file(`"a": {"pi": "x", "PI": "y"}`), "duplicate-key", true},
		{file(`"a": {"pi": {"inference": {}}}`), "missing-model", true},
		{file(`"a": {"inference": {}}`), "missing-model", true},
		{file(`"a": {"engine": "desk"}`), "missing-model", true},
		{file(`"fast": {"engine": "gone"}`), "unknown-engine", true},
	} {
		_, err := load(t, c.text)
		e, ok := errors.AsType[*diag.Error](err)
		if !ok || len(e.Diagnostics) != 1 || e.Diagnostics[0].Code != c.code || e.Diagnostics[0].Line != 1 {
			t.Errorf("%s: want one %s, got %v", c.text, c.code, err)
		}
		if err := schemaFault(t, c.text); (err == nil) != c.beyondSchema {
			t.Errorf("%s: the schema says %v", c.text, err)
		}
	}
}
