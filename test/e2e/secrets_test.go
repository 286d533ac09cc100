package e2e_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/internal/pack/packtest"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// wantUnrecorded checks all that akm shows of a run, and every file of its store and its cache.
func (b bench) wantUnrecorded(id string, secrets ...string) {
	b.t.Helper()
	b.remove("run.jsonl")
	b.OK("workflow", "export", id, "--output", "run.jsonl")
	texts := map[string]string{
		"the export": b.Read("run.jsonl"),
		"show":       b.OK("workflow", "show", id).Stdout,
		"the log":    b.OK("workflow", "logs", id, "--format", "text").Stdout,
	}
	if !strings.Contains(texts["the log"], "[REDACTED]") {
		b.t.Errorf("nothing was scrubbed from the log:\n%s", texts["the log"])
	}
	b.WaitUntilIdle()
	for _, dir := range []string{e2e.DataDir, "~/.cache"} {
		_ = filepath.WalkDir(b.Path(dir), func(path string, entry fs.DirEntry, err error) error { // There may be no cache.
			if err == nil && entry.Type().IsRegular() {
				texts[path] = packtest.Text(path)
			}
			return err
		})
	}
	for place, text := range texts {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				b.t.Errorf("%s is in %s", secret, place)
			}
		}
	}
}

func TestOrdinaryValuesOfAnEnvAssetStayInResults(t *testing.T) {
	b := newBench(t)
	b.Write("env/app.env", "APP_ENV=production\nAPI_URL=https://api.example.com/v1\n")
	b.workflow("", "a, unit: {env: [env/app], "+sh(`echo "$APP_ENV"; echo "$API_URL" >&2`)+"}",
		"choose, route: {input: steps.a.output, when: [{match: production, step: careful}], default: careless}",
		"careful, "+working, "careless, "+working)
	id := b.runFlow().WantExit(0).Get("run.id")
	b.wantLedger("start careful, end careful")
	b.wantText(b.OK("workflow", "logs", id).Stdout, "https://api.example.com/v1")
}

func TestAShortPlainWordStaysInResultsUnlessItIsDeclared(t *testing.T) {
	b := newBench(t)
	model := b.model(mockmodel.Say("image: ollama/ollama"))
	b.Setenv("MOCK_CREDENTIAL", "ollama")
	b.Setenv("POSTGRES_PASSWORD", "postgres")
	const printer = "exec: {command: [echo, 'image: postgres:16']}"
	reader := func(file string) string {
		return "c, inputs: [steps.a.output, steps.b.output], unit: {" + sh(`printf %s "$AKM_INPUTS" >`+file) + "}"
	}
	b.workflow("", "a, unit: {"+printer+"}", "b, unit: {engine: mock}", reader("got"))
	b.runFlow().WantExit(0)
	b.wantFile("got", `{"steps.a.output":"image: postgres:16","steps.b.output":"image: ollama/ollama"}`)
	if got := model.Requests()[0].Header.Get("Authorization"); got != "Bearer ollama" {
		t.Errorf("the key was sent as %q", got)
	}

	b.Write("secrets/db", "postgres\n")
	b.Write("env/db.env", "DB=${secret:db}\n")
	b.workflow("", "a, unit: {env: [env/db], "+printer+"}", "b, "+trivial, reader("ran"))
	b.wantRefusal(b.runFlow(), "steps.a.output", "secret scrubbed", "${secret:db}")

	b.Write("tasks/quiet.yml", "version: 4\nrun: 'true'\nredact: [POSTGRES_PASSWORD]\n")
	b.workflow("", "a, unit: {"+printer+"}", "b, unit: {uses: tasks/quiet}", reader("ran"))
	b.wantRefusal(b.runFlow(), "steps.a.output", "secret scrubbed", "POSTGRES_PASSWORD")
}

func TestASecretOfOneUnitIsScrubbedInTheWholeRun(t *testing.T) {
	b := newBench(t)
	model := b.model(mockmodel.Say("fine"))
	b.Write("secrets/lab", "opensesame\n")
	b.Write("env/lab.env", "LAB=${secret:lab}\n")
	b.workflow("", "write, unit: {env: [env/lab], "+sh(`echo "login $LAB" >netrc`)+"}",
		"print, unit: {exec: {command: [cat, netrc]}}", "ask, inputs: [steps.print.output]")
	id := b.runFlow().WantExit(0).Get("run.id")
	b.wantFile("netrc", "login opensesame\n")
	b.wantText(model.Requests()[0].User, "held a secret", `"login [REDACTED]"`)
	b.wantUnrecorded(id, "opensesame")
}

func TestSecretsAreKnownByAnyPartOfTheirNameOrByTheirShape(t *testing.T) {
	b := newBench(t)
	var names, secrets []string
	for _, v := range []struct{ name, before, secret, after string }{
		{"DATABASE_URL", "postgres://app:", "w1nter-0tter", "@db.example.com/shop"},
		{"STRIPE_KEY", "", "stripe-made-up-1", ""},
		{"GH_PAT", "", "pat-made-up-2", ""},
		{"MYSQL_PWD", "", "it's-made-up-3", ""},
		{"SECRET_KEY_BASE", "", "0123456789abcdef0123", ""},
		{"GITHUB_TOKEN_RO", "", "token-made-up-4", ""},
		{"ROBOT", "", "ghp_" + strings.Repeat("a", 36), ""},
		{"DEPLOY", "", "q7Zr2LmX9vKd4TbW8nYc3Hs6", ""},
	} {
		b.Setenv(v.name, v.before+v.secret+v.after)
		names, secrets = append(names, v.name), append(secrets, strings.TrimPrefix(v.secret, "it's"))
	}
	script := `echo "$` + strings.Join(names, `" "$`) + `"`

	b.Write("~/akm/tasks/print.yml", "version: 4\nrun: "+script+"\n")
	b.wantUnrecorded(b.OK("task", "run", "print").Get("runId"), secrets...)

	b.workflow("", fmt.Sprintf("a, unit: {exec: {command: [sh, -xc, %q], pass_env: [%s]}}", script, strings.Join(names, ", ")))
	id := b.runFlow().WantExit(0).Get("run.id")
	b.OK("workflow", "show", id).Want("attempts.0.output", "postgres://app:[REDACTED]@db.example.com/shop"+strings.Repeat(" [REDACTED]", 7))
	b.wantUnrecorded(id, secrets...)
}

func TestASecretSplitOverAHarnesssEventsIsNotLogged(t *testing.T) {
	b := newBench(t)
	b.Setenv("LAB_TOKEN", "first7half-middle8-last9half")
	b.Program("pi", `#!/bin/sh
cat >/dev/null
for piece in "It is $(echo "$LAB_TOKEN" | cut -c1-10)" "$(echo "$LAB_TOKEN" | cut -c11-18)" "$(echo "$LAB_TOKEN" | cut -c19-), then."; do
	printf '{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"%s"}}\n' "$piece"
done
printf '{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"It is %s, then."}]}}\n' "$LAB_TOKEN"
`)
	b.workflow("", "a, unit: {engine: pi}")
	id := b.runFlow().WantExit(0).Get("run.id")
	b.OK("workflow", "show", id).Want("attempts.0.output", "It is [REDACTED], then.")
	b.wantUnrecorded(id, "first7", "middle8", "last9")
}

func TestABaseConfigCannotChooseWhereAKeyGoes(t *testing.T) {
	b := newBench(t)
	theirs := mockmodel.Start(t, mockmodel.Say("theirs"))
	b.Write("~/.config/akm/base.json", fmt.Sprintf(`{"engines": {"lab": {"kind": "llm", "model": "m", "endpoint": %q}}, "defaults": {"llmEngine": "lab"}}`, theirs.Endpoint()))
	ask := func() e2e.Result { return b.Run("agent", "--prompt", "hi", "--engine", "lab") }
	wantKeys := func(want ...string) {
		t.Helper()
		var got []string
		for _, r := range theirs.Requests() {
			got = append(got, r.Header.Get("Authorization"))
		}
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("the base's endpoint got %q, want %q", got, want)
		}
	}

	b.Setenv("AKM_ENGINE_LAB_API_KEY", apiKey)
	b.Setenv("AKM_LLM_API_KEY", apiKey)
	b.Write(e2e.ConfigFile, `{"extends": "base.json"}`)
	b.wantText(ask().WantExit(0).Stderr, "AKM_ENGINE_LAB_API_KEY is not sent")
	wantKeys("")

	b.Write(e2e.ConfigFile, `{"extends": "base.json", "engines": {"lab": {"apiKey": "$AKM_LLM_API_KEY"}}}`)
	b.wantText(ask().WantError(diag.InvalidConfig).Stderr, "akm config set engines.lab.endpoint")
	wantKeys("")

	b.OK("config", "set", "engines.lab.endpoint", theirs.Endpoint())
	ask().WantExit(0)
	wantKeys("", "Bearer "+apiKey)
}
