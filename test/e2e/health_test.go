package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

func wantProblem(t *testing.T, r e2e.Result, check, text string) {
	t.Helper()
	if got := r.Get(check + ".evidence.problems"); !strings.Contains(got, text) {
		t.Errorf("%s does not mention %q: %s", check, text, got)
	}
}

func TestHealthPassesOnAFreshMachineAndCreatesNothing(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Setenv("PATH", s.Bin)
	s.OK("health").Want("status", "pass").Want("hardChecks.name=default-engine.status", "unknown")
	if made, _ := filepath.Glob(s.Path("~/*")); len(made) > 0 {
		t.Errorf("health created %v", made)
	}
	s.Run("health", "--since", "lately").WantError(diag.InvalidFlagValue)
}

func TestHealthWarnsOfWhatARunWouldTripOver(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write(e2e.ConfigFile, `{"defaults": {"engine": "desk"},
		"bundles": {"far": {"npm": "x"}, "gone": {"path": "/nonexistent"}, "off": {"git": "x", "enabled": false}},
		"engines": {
			"desk": {"kind": "agent", "platform": "codex", "bin": "my-codex", "model": "fast"},
			"lab": {"kind": "llm", "model": "m", "endpoint": "http://127.0.0.1:1/chat/completions", "apiKey": "$LAB_KEY"}}}`)
	r := s.Run("health", "--no-probe").WantExit(4).Want("status", "warn").Want("ok", "true")
	wantProblem(t, r, "hardChecks.name=default-engine", "my-codex")
	wantProblem(t, r, "advisories.name=configured-engines", "set LAB_KEY")
	wantProblem(t, r, "advisories.name=selected-model-aliases", "modelAliases.fast.codex")
	r.Want("advisories.name=bundles.evidence.problems.#", "2")

	s.Write(e2e.ModelsFile, "{\"version\": 1,\n\"aliases\": {\"fast\": {}}}")
	wantProblem(t, s.Run("health", "--no-probe").WantExit(4), "advisories.name=model-map-files", "models.json:2:13")

	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"fast": {"codex": "mini"}}}`)
	s.Program("my-codex", "#!/bin/sh\n")
	s.Setenv("LAB_KEY", "key")
	s.OK("config", "unset", "bundles")
	s.OK("health", "--no-probe")

	s.Write(e2e.ConfigFile, "{")
	wantProblem(t, s.Run("health").WantExit(1).Want("ok", "false"), "hardChecks.name=config-file", "invalid-json")
}

func TestHealthProbesAConfiguredEndpointWithoutItsKey(t *testing.T) {
	t.Parallel()
	var probes, status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		probes.Add(1)
		if r.URL.Path != "/v1/models" || r.Header.Get("Authorization") != "" {
			t.Errorf("probed %s with %v", r.URL, r.Header)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(status.Load()))
	}))
	defer server.Close()
	s := e2e.New(t)
	s.Setenv("AKM_LLM_API_KEY", "the-key")
	s.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"llmEngine": "lab"},
		"engines": {"lab": {"kind": "llm", "model": "m", "endpoint": "%s/v1/chat/completions"}}}`, server.URL))

	if s.OK("health", "--no-probe"); probes.Load() != 0 {
		t.Error("--no-probe probed")
	}
	for answer, want := range map[int32]string{http.StatusUnauthorized: "pass", http.StatusFound: "pass", http.StatusBadGateway: "warn"} {
		status.Store(answer)
		s.Run("health").Want("hardChecks.name=default-llm-engine.status", want)
	}
}

func TestHealthNamesInterruptedRunsAndCountsFailures(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	b.OK("health").Want("metrics.stuckActiveRuns", "0")
	b.crash(driver)
	wantProblem(t, b.Run("health").WantExit(4).Want("metrics.stuckActiveRuns", "1"), "advisories.name=active-runs", "akm workflow resume "+id)

	b.release("b")
	b.OK("workflow", "resume", id)
	b.workflow("", `a, unit: {exec: {command: ["false"]}}`)
	b.Run("workflow", "run", "flow.md").WantExit(1)
	b.OK("health", "--since", "7d").Want("metrics.workflowFailRate", "0.5").Want("hardChecks.name=journal.status", "pass")
	b.OK("health", "--since", "2999-01-01").Want("metrics.workflowFailRate", "0")
}

func TestHealthFailsOnADamagedJournal(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working)
	b.OK("workflow", "run", "flow.md")
	b.WaitUntilIdle()
	streams, _ := filepath.Glob(b.Path(e2e.DataDir + "/journal/jetstream/*/streams/AKM_RECORDS"))
	if len(streams) == 0 {
		t.Fatal("found no stream to damage")
	}
	if err := os.RemoveAll(streams[0]); err != nil {
		t.Fatal(err)
	}
	b.Damaged = true
	b.Run("health").WantExit(1).Want("hardChecks.name=journal.status", "fail")
}
