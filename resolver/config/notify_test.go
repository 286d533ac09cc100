package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestReceiversAreReadAndTheirAddressesAreNotShown(t *testing.T) {
	cfg := mustLoad(t, `{"notify": [
		{"on": "failed", "command": ["~/bin/tell", "a/b"]},
		{"on": ["waiting", "blocked"], "url": "https://me:pw@chat.example/hooks/T0/abc?x=y"},
		{"on": ["completed"], "url": "$CHAT"},
		{"on": ["interrupted"], "url": "secret://chat"}]}`)
	want := []Receiver{
		{On: []string{"failed"}, Command: []string{"/home/me/bin/tell", "a/b"}},
		{On: []string{"waiting", "blocked"}, URL: "https://me:pw@chat.example/hooks/T0/abc?x=y"},
		{On: []string{"completed"}, URLSecret: Secret{Env: "CHAT"}},
		{On: []string{"interrupted"}, URLSecret: Secret{Name: "chat"}},
	}
	if !reflect.DeepEqual(cfg.Notify, want) {
		t.Errorf("the receivers are %+v", cfg.Notify)
	}
	shown := string(cfg.Shown().JSON())
	if strings.Contains(shown, "abc") || strings.Contains(shown, "pw") || !strings.Contains(shown, "https://chat.example/") || !strings.Contains(shown, "secret://chat") {
		t.Errorf("the config is shown as %s", shown)
	}
}

func TestAFaultyReceiverOrWebhookIsNamedAndNotQuoted(t *testing.T) {
	hook := func(rest string) string {
		return `"webhooks": {"ci": {"secret": "$S", "workflow": "x"` + rest + `}}`
	}
	for text, want := range map[string]string{
		`"notify": {"on": ["failed"]}`:                                "notify must be a list",
		`"notify": [null]`:                                            "must be an object",
		`"notify": [{"url": "https://h/hidden"}]`:                     `needs "on"`,
		`"notify": [{"on": [], "url": "https://h/hidden"}]`:           "names no event",
		`"notify": [{"on": ["failure"], "url": "https://h/hidden"}]`:  "on[0] has an unknown value",
		`"notify": [{"on": "failed"}]`:                                `needs either "command" or "url"`,
		`"notify": [{"on": "failed", "url": "$A", "command": ["x"]}]`: `needs either "command" or "url"`,
		`"notify": [{"on": "failed", "command": "mail me"}]`:          "command must be a list",
		`"notify": [{"on": "failed", "command": []}]`:                 "names no program",
		`"notify": [{"on": "failed", "url": "h/hidden"}]`:             "neither an http or https address",
		`"notify": [{"on": "failed", "url": "secret://../x"}]`:        "leads outside",
		`"notify": [{"on": "failed", "url": "$A", "headers": {}}]`:    "headers is not a key here",
		`"webhooks": {"ci": {"secret": "hidden", "workflow": "x"}}`:   "must be a reference",
		`"webhooks": {"ci": {"workflow": "x"}}`:                       `needs "secret"`,
		`"webhooks": {"a/b": {"secret": "$S", "workflow": "x"}}`:      "not a valid name",
		hook(`, "data": "a"`):                                         "is for a webhook that sends a signal",
		hook(`, "params": {"sha": "commits[0].id"}`):                  "is not a path",
		hook(`, "signl": "go"`):                                       "signl is not a key here",
	} {
		_, err := load(t, "{"+text+"}")
		if faults := faultsOf(t, err); len(faults) != 1 || !strings.Contains(faults[0].Message, want) || strings.Contains(faults[0].String(), "hidden") {
			t.Errorf("%s gives %+v", text, faults)
		}
	}
}

func TestABaseCannotAddAReceiverOrAWebhook(t *testing.T) {
	cfg := mustLoad(t, `{"extends": "base.json"}`, "base.json", `{"notify": [{"on": "failed", "command": ["x"]}], "webhooks": {"a": {"secret": "$S", "workflow": "x"}}}`)
	if cfg.Notify != nil || len(cfg.Webhooks) > 0 || len(cfg.Warnings) != 2 {
		t.Errorf("the config has %v and %v, with the warnings %q", cfg.Notify, cfg.Webhooks, cfg.Warnings)
	}
}

// An edit that leaves old faults is saved, and its result is printed.
func TestTheAddressOfAFaultyReceiverIsNotShown(t *testing.T) {
	for _, notify := range []string{
		`[null, {"on": "failed", "url": "https://h/hidden"}]`,
		`[{"on": "failed", "url": "https://h/hidden", "command": ["x"]}]`,
		`[{"on": "failed", "url": "h/hidden"}]`,
		`[{"on": "failed", "uri": "https://h/hidden"}]`,
		`{"on": "failed", "url": "https://h/hidden"}`,
		`["https://h/hidden"]`,
	} {
		dirs := Dirs{Config: t.TempDir()}
		if err := os.WriteFile(dirs.ConfigFile(), []byte(`{"notify": `+notify+`}`), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Edit(t.Context(), dirs, func(d *Draft) error { return d.SetTyped([]string{"defaults", "engine"}, "claude") })
		if err != nil {
			t.Fatal(err)
		}
		if shown := string(cfg.Shown().JSON()); strings.Contains(shown, "hidden") || !strings.Contains(shown, "notify") {
			t.Errorf("%s is shown as %s", notify, shown)
		}
	}
}
