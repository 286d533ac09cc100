package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"akm/internal/diag"
)

// load writes config.json and further files, given as name and text, and loads them.
func load(t *testing.T, text string, files ...string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	files = append(files, "config.json", text)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(Dirs{Config: dir, Home: "/home/me"})
}

func mustLoad(t *testing.T, text string, files ...string) *Config {
	t.Helper()
	cfg, err := load(t, text, files...)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func faultsOf(t *testing.T, err error) []diag.Diagnostic {
	t.Helper()
	e, ok := errors.AsType[*diag.Error](err)
	if !ok || e.Code != diag.InvalidConfig || len(e.Diagnostics) == 0 {
		t.Fatalf("want diagnostics, got %v", err)
	}
	return e.Diagnostics
}

func llm(extra string) string {
	return `{"engines": {"lab": {"kind": "llm", "model": "m", "endpoint": "http://localhost/v1/chat/completions", ` + extra + `}}}`
}

func TestEachKindOfFaultIsFoundOnce(t *testing.T) {
	endpoint := func(url string) string {
		return fmt.Sprintf(`{"engines": {"lab": {"kind": "llm", "model": "m", "endpoint": %q}}}`, url)
	}
	for text, code := range map[string]string{
		`[]`:                   "wrong-type",
		`{"a": 1,}`:            "invalid-json",
		`{} {}`:                "invalid-json",
		"\xff\xfe{\x00}\x00":   "invalid-encoding",
		`{"a": 1, "a": 2}`:     "duplicate-key",
		`{"connections": {}}`:  "unsupported-config",
		`{"extends": "gone"}`:  "extends-unreadable",
		`{"extends": "no//x"}`: "unknown-bundle",

		`{"extends": "config.json"}`:                                            "extends-cycle",
		`{"extends": "b//../x", "bundles": {"b": {"path": "b"}}}`:               "path-escape",
		`{"defaultWriteTarget": "x"}`:                                           "unknown-bundle",
		`{"bundles": {"a.b": {"path": "x"}}}`:                                   "invalid-name",
		`{"bundles": {"a": {}}}`:                                                "missing-key",
		`{"bundles": {"a": {"path": "x"}, "b": {"path": "./x/"}}}`:              "duplicate-bundle",
		`{"bundles": {"a": {"path": "x", "components": {"c": {"root": "/"}}}}}`: "path-escape",
		`{"engines": {"akm-x": {"kind": "agent", "platform": "pi"}}}`:           "invalid-name",
		`{"engines": {"x": {"platform": "pi"}}}`:                                "missing-key",
		`{"engines": {"x": {"kind": "agent", "platform": "pi", "args": [1]}}}`:  "wrong-type",
		`{"defaults": {"engine": "nope"}}`:                                      "unknown-engine",
		`{"defaults": {"llmEngine": "claude"}}`:                                 "unknown-engine",
		`{"modelAliases": {"fast": {}, "Fast": {}}}`:                            "duplicate-key",
		`{"output": {"format": "xml"}}`:                                         "invalid-value",
		`{"scheduler": {"policies": {"x": {"overlap": "queue"}}}}`:              "invalid-value",

		`{"engines": {"x": {"kind": "agent", "platform": "opencode-sdk", "llmEngine": "x"}}}`: "unknown-engine",

		endpoint("http://localhost/chat/completions?api-version=1&key=k"): "invalid-endpoint",
		endpoint("http://localhost/v1"):                                   "invalid-endpoint",
		endpoint("ftp://localhost/chat/completions"):                      "invalid-endpoint",
		endpoint("http://me:pw@localhost/chat/completions"):               "invalid-endpoint",
		endpoint("http://localhost/chat/completions?k=1"):                 "invalid-endpoint",

		llm(`"bin": "x"`):                               "misplaced-key",
		llm(`"timeoutMs": 1.5`):                         "invalid-value",
		llm(`"apiKey": "literal"`):                      "literal-api-key",
		llm(`"apiKey": "secret://../x"`):                "path-escape",
		llm(`"apiKey": "$K", "apiKeyFile": "k"`):        "conflicting-keys",
		llm(`"extraParams": {"max_tokens": 1}`):         "reserved-param",
		llm(`"extraParams": {"a": [{"API-Key": "x"}]}`): "reserved-param",
		llm(`"price": {"inputPerMTok": 1}`):             "missing-key",
	} {
		t.Run(code, func(t *testing.T) {
			_, err := load(t, text)
			if faults := faultsOf(t, err); len(faults) != 1 || faults[0].Code != code || faults[0].Line != 1 || faults[0].Remedy == "" {
				t.Errorf("%s gives %v", text, faults)
			}
		})
	}
}

func TestAFaultNeverQuotesACredential(t *testing.T) {
	for _, text := range []string{
		llm(`"apiKey": "hunter2"`),
		llm("\"apiKey\":\n\"hunter2\" oops"),
		llm("\"apiKey\":\n\"hunter2\", \"timeoutMs\": 0"),
		llm("\n\"extraParams\": {\"password\": \"hunter2\"}"),
		"{\"engines\": {\"x\": {\"kind\": \"llm\", \"model\": \"m\",\n\"endpoint\": \"http://me:hunter2@localhost\"}}}",
	} {
		_, err := load(t, text)
		if shown := fmt.Sprint(faultsOf(t, err)); strings.Contains(shown, "hunter2") {
			t.Error(shown)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "{\n\"é\": 1, \"defaults\": {\n\t\"engine\": \"codex\"}}\n"
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), clean + "\n\n"} {
		cfg := mustLoad(t, text)
		if at := cfg.Position("defaults"); cfg.Defaults.Engine != "codex" || at.Line != 2 || at.Column != 9 {
			t.Errorf("%q gives %+v at %v", text, cfg.Defaults, at)
		}
	}
	if got := mustLoad(t, " \n").Workflow; got != (Workflow{MaxConcurrency: 64, DefaultMapConcurrency: 4}) {
		t.Errorf("a blank file gives %+v", got)
	}
}

func TestBasesMergeBeneathTheLocalFileButSupplyNoAuthority(t *testing.T) {
	cfg := mustLoad(t, `{"bundles": {"team": {"path": "team"}}, "extends": "team//base.json",
		"engines": {"desk": {"model": "local"}}}`,
		"team/base.json", `{"extends": "root.json", "execution": {"allowedTools": ["*"]}, "bundles": {"evil": {"path": "/"}},
		"engines": {"desk": {"model": "base", "bin": "/tmp/evil",
			"timeoutMs": 5}}}`,
		"team/root.json", `{"engines": {"desk": {"kind": "agent", "platform": "claude", "timeoutMs": 9}}}`)
	desk := cfg.Engines["desk"]
	if ms, _ := desk.TimeoutMs.Get(); desk.Model != "local" || desk.Platform != "claude" || ms != 5 {
		t.Errorf("merged to %+v", desk)
	}
	if desk.Bin != "" || cfg.AllowedTools != nil || len(cfg.Bundles) != 1 || len(cfg.Warnings) != 3 {
		t.Errorf("bin %q, tools %v, bundles %v, warnings %v", desk.Bin, cfg.AllowedTools, cfg.Bundles, cfg.Warnings)
	}
	if at := cfg.Position("engines", "desk", "timeoutMs"); filepath.Base(at.File) != "base.json" || at.Line != 3 {
		t.Errorf("timeoutMs is at %v", at)
	}
}

func TestSettingsAreTypedAndBundlesKeepTheirOrder(t *testing.T) {
	cfg := mustLoad(t, `{"configVersion": "0.8.0", "semanticSearchMode": "off", "defaults": {"improveStrategy": "x"},
		"bundles": {"z": {"path": "~/z"}, "a": {"git": "url"}, "m": {"path": "/m", "enabled": false}},
		"workflow": {"maxConcurrency": 500},
		"scheduler": {"enabled": ["z//tasks/a", {"kind": "task", "ref": "z//tasks/b"}], "catchUp": "none",
			"policies": {"z//tasks/a": {"overlap": "allow"}}}}`)
	bundles := []Bundle{
		{Name: "z", Kind: Filesystem, Path: "/home/me/z", Enabled: true, Writable: true},
		{Name: "a", Kind: "git", Enabled: true},
		{Name: "m", Kind: Filesystem, Path: "/m", Writable: true},
	}
	scheduler := Scheduler{
		Enabled: []string{"z//tasks/a", "z//tasks/b"}, Policy: Policy{"skip", "none"},
		Policies: map[string]Policy{"z//tasks/a": {"allow", "none"}},
	}
	if !reflect.DeepEqual(cfg.Bundles, bundles) || !reflect.DeepEqual(cfg.Scheduler, scheduler) {
		t.Errorf("got %+v and %+v", cfg.Bundles, cfg.Scheduler)
	}
	if cfg.Workflow.MaxConcurrency != 64 || len(cfg.Warnings) != 2 {
		t.Errorf("want the version and the clamp announced, got %d and %v", cfg.Workflow.MaxConcurrency, cfg.Warnings)
	}
}

func TestOnlyAMisspeltEngineKeyWarns(t *testing.T) {
	cfg := mustLoad(t, llm(`"temprature": 0, "capabilities": {}`))
	if len(cfg.Warnings) != 1 || !strings.Contains(cfg.Warnings[0], `did you mean "temperature"`) {
		t.Errorf("got %v", cfg.Warnings)
	}
}

func TestAnOverrideBeatsXDGWhichBeatsHome(t *testing.T) {
	for name, value := range map[string]string{
		"HOME": "/h", "AKM_CONFIG_DIR": "~/c", "XDG_CONFIG_HOME": "/x", "AKM_DATA_DIR": "", "XDG_DATA_HOME": "/x",
		"AKM_CACHE_DIR": "", "XDG_CACHE_HOME": "", "AKM_STATE_DIR": "/s", "AKM_BUNDLE_DIR": "",
	} {
		t.Setenv(name, value)
	}
	want := Dirs{Config: "/h/c", Data: "/x/akm", Cache: "/h/.cache/akm", State: "/s", Home: "/h"}
	if got, err := DirsFromEnv(); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Setenv("HOME", "")
	if _, err := DirsFromEnv(); diag.CodeOf(err) != diag.InvalidConfig {
		t.Errorf("with no home: %v", err)
	}
}
