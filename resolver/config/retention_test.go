package config

import (
	"strings"
	"testing"
	"time"
)

func TestRetentionIsAnAgeWithAPlainUnit(t *testing.T) {
	file := func(value string) string { return "{\"journal\": {\n\"retention\": " + value + "}}" }
	for value, want := range map[string]time.Duration{
		`"90d"`: 90 * day, `" 90D"`: 90 * day, `"99999d"`: 99999 * day, `"12h"`: 12 * time.Hour, `"30s"`: 30 * time.Second, `null`: 0,
	} {
		if got := mustLoad(t, file(value)).Journal.Retention; got != want {
			t.Errorf("%s is read as %v", value, got)
		}
	}
	for _, value := range []string{`90`, `"90"`, `""`, `"0d"`, `"-1d"`, `"6m"`, `"1y"`, `"1.5d"`, `"999999d"`, `true`, `["90d"]`} {
		_, err := load(t, file(value))
		if f := faultsOf(t, err)[0]; !strings.Contains(f.Headline(), "config.json:2:") || !strings.Contains(f.Remedy, `"90d"`) {
			t.Errorf("%s gives %+v", value, f)
		}
	}
}

func TestABaseCannotDeleteRuns(t *testing.T) {
	cfg := mustLoad(t, `{"extends": "base.json"}`, "base.json", `{"journal": {"retention": "1d"}}`)
	if cfg.Journal.Retention != 0 || len(cfg.Warnings) != 1 {
		t.Errorf("the retention is %v, with the warnings %q", cfg.Journal.Retention, cfg.Warnings)
	}
}
