package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

func TestInstalledDefaultsOverlaysProfilesOverridesUnmappedAliasesAndExactIDs(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	dryRun := func(engine, model string) e2e.Result {
		return s.Run("agent", "--prompt", "hi", "--engine", engine, "--model", model, "--dry-run", "--show-request")
	}

	// The installed defaults need no file.
	dryRun("claude", "fast").Want("request.model", "claude-haiku-4-5").Want("provenance.field=model.via", "model-alias")
	dryRun("opencode", "Reasoning").Want("request.model", "opencode/claude-opus-4-7")

	// An exact id passes unchanged, and an unmapped alias does not pass.
	dryRun("claude", "Opus").Want("request.model", "Opus").Want("provenance.field=model.via", "explicit")
	dryRun("codex", "fast").WantError(diag.InvalidConfig)

	// A partial overlay changes only what it names.
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {
		"fast": {"codex": "mini", "lab": {"model": "small", "inference": {"temperature": 0}}},
		"reasoning": {"claude": {"inference": {"effort": "high"}}}}}`)
	dryRun("codex", "fast").Want("request.model", "mini")
	dryRun("claude", "fast").Want("request.model", "claude-haiku-4-5")
	dryRun("claude", "reasoning").Want("request.model", "claude-opus-4-7").Want("request.inference", `{"effort":"high"}`)

	// An engine's override beats both files, for that engine alone.
	s.OK("config", "set", "engines.desk", `{"kind": "agent", "platform": "codex", "modelAliases": {"fast": "mine"}}`)
	dryRun("desk", "fast").Want("request.model", "mine")
	dryRun("codex", "fast").Want("request.model", "mini")

	// A profile reaches the model, over the engine's own inference. An unmapped alias sends nothing.
	model := mockmodel.Start(t, mockmodel.Say("hello"))
	s.OK("config", "set", "engines.lab", fmt.Sprintf(`{"kind": "llm", "model": "big", "temperature": 1, "endpoint": %q}`, model.Endpoint()))
	s.Run("agent", "--prompt", "hi", "--engine", "lab", "--model", "balanced").WantError(diag.InvalidConfig)
	s.OK("agent", "--prompt", "hi", "--engine", "lab", "--model", "fast")
	if calls := model.Requests(); len(calls) != 1 || calls[0].Model != "small" || !strings.Contains(string(calls[0].Body), `"temperature":0`) {
		t.Errorf("the model received %+v", calls)
	}
}

func TestModelsListSaysWhereEachEntryComesFrom(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write(e2e.ConfigFile, `{"engines": {"desk": {"kind": "agent", "platform": "pi", "model": "p", "modelAliases": {"fast": "q"}}}}`)
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"mine": {"pi": {"engine": "desk"}}}}`)
	s.OK("models", "list").
		Want("rows.alias=fast", `{"alias":"fast","column":"claude","model":"claude-haiku-4-5","source":"default","via":"literal"}`).
		Want("rows.alias=mine", `{"alias":"mine","column":"pi","model":"p","source":"user","via":"engine","engine":"desk"}`).
		Want("overrides", `[{"key":"engines.desk.modelAliases.fast","model":"q"}]`)
}

func TestAModelMapWrittenForAKMLoads(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write(e2e.ModelsFile, s.Read(e2e.CorpusPath(t, "akm-later/previous-release/models-v09.json")))
	s.OK("models", "list").Want("rows.column=lab.model", "qwen3-8b").Want("rows.alias=reasoning.inference.effort", "high")
}

func TestTheExamplesOfTheConfigPageWork(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	page := s.Read(e2e.RepoPath(t, "docs/config.md"))
	block := func(language string) string {
		_, rest, _ := strings.Cut(page, "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	cmd := s.Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-ec", block("sh")}
	s.StartCommand(cmd).Wait().WantExit(0)
	s.Write(e2e.ModelsFile, block("json"))
	s.OK("models", "list").Want("rows.column=local.model", "qwen3")
}
