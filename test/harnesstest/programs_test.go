//go:build harnesses

package harnesstest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

const dummyKey = "dummy-key-for-the-mock"

var programs = []program{
	{
		platform: "claude", binary: "claude", model: "claude-sonnet-4-6[1m]", wireModel: "claude-sonnet-4-6", connect: connectClaude,
		readTools: []string{"Grep", "Read"}, shell: "Bash", shellArguments: `{"command":%q}`, patterns: true,
		read: "Read", readArguments: `{"file_path":%q}`,
		effort: `"effort":"high"`, schemaTool: "StructuredOutput",
		agentFile: "~/.claude/agents/scout.md", agentText: "---\nname: scout\ndescription: Looks around\n---\n%s\n",
	},
	{
		platform: "codex", binary: "codex", model: "mock-codex", wireModel: "mock-codex", connect: connectCodex,
		readTools: []string{"view_image"}, fixedTools: []string{"message_user"},
		shell: "exec_command", shellArguments: `{"cmd":%q}`, effort: `"effort":"high"`,
	},
	{
		platform: "copilot", binary: "copilot", model: "gpt-5.4", wireModel: "gpt-5.4", connect: connectCopilot,
		read: "view", readArguments: `{"path":%q}`,
		readTools: []string{"rg", "view"}, shell: "bash", shellArguments: `{"command":%q,"description":"d"}`, patterns: true,
		effort:    `"reasoning_effort":"high"`,
		agentFile: "~/.copilot/agents/scout.agent.md", agentText: "---\nname: scout\ndescription: Looks around\n---\n%s\n",
	},
	{
		platform: "gemini", binary: "gemini", model: "gemini-2.5-pro", wireModel: "gemini-2.5-pro", connect: connectGemini,
		read: "read_file", readArguments: `{"file_path":%q}`,
		readTools: []string{"grep_search", "read_file"}, shell: "run_shell_command", shellArguments: `{"command":%q}`, patterns: true,
	},
	{
		platform: "opencode", binary: "opencode", model: "mock/m1", wireModel: "m1", connect: connectOpenCode,
		read: "read", readArguments: `{"filePath":%q}`,
		readTools: []string{"grep", "read"}, shell: "bash", shellArguments: `{"command":%q,"description":"d"}`, patterns: true,
		effort:    `"reasoning_effort":"high"`,
		agentFile: "~/.config/opencode/agent/scout.md", agentText: "---\nmode: primary\n---\n%s\n",
	},
	{
		platform: "opencode-sdk", binary: "opencode", model: "mock/m1", wireModel: "m1", connect: connectOpenCode,
		read: "read", readArguments: `{"filePath":%q}`,
		readTools: []string{"grep", "read"}, shell: "bash", shellArguments: `{"command":%q,"description":"d"}`, patterns: true,
		effort: `"reasoning_effort":"high"`, schemaTool: "StructuredOutput",
		agentFile: "~/.config/opencode/agent/scout.md", agentText: "---\nmode: primary\n---\n%s\n",
	},
	{
		platform: "opencode", binary: "opencode", folder: "opencode2", model: "mock/m1", wireModel: "m1", connect: connectOpenCode,
		read: "read", readArguments: `{"path":%q}`,
		fixedTools: []string{"skill"},
		readTools:  []string{"grep", "read"}, shell: "shell", shellArguments: `{"command":%q}`, patterns: true,
		effort:    `"reasoning_effort":"high"`,
		agentFile: "~/.config/opencode/agent/scout.md", agentText: "---\nmode: primary\n---\n%s\n",
	},
	{
		platform: "opencode-sdk", binary: "opencode", folder: "opencode2", model: "mock/m1", wireModel: "m1", connect: connectOpenCode,
		read: "read", readArguments: `{"path":%q}`,
		readTools: []string{"grep", "read"}, shell: "shell", shellArguments: `{"command":%q}`, patterns: true,
		effort:    `"reasoning_effort":"high"`,
		agentFile: "~/.config/opencode/agent/scout.md", agentText: "---\nmode: primary\n---\n%s\n",
	},
	{
		platform: "pi", binary: "pi", model: "mock/m1", wireModel: "m1", connect: connectPi,
		read: "read", readArguments: `{"path":%q}`,
		readTools: []string{"grep", "read"}, shell: "bash", shellArguments: `{"command":%q}`, effort: `"reasoning_effort":"high"`,
	},
}

func connectClaude(s *e2e.Sandbox, url string) {
	s.Setenv("ANTHROPIC_BASE_URL", url)
	s.Setenv("ANTHROPIC_API_KEY", dummyKey)
	s.Setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	s.Setenv("DISABLE_AUTOUPDATER", "1")
	s.Setenv("CLAUDE_CODE_MAX_RETRIES", "0")
}

func connectCodex(s *e2e.Sandbox, url string) {
	s.Setenv("MOCK_API_KEY", dummyKey)
	s.Write("~/.codex/config.toml", fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`, url))
}

func connectCopilot(s *e2e.Sandbox, url string) {
	s.Setenv("COPILOT_PROVIDER_BASE_URL", url+"/v1")
	s.Setenv("COPILOT_PROVIDER_API_KEY", dummyKey)
	s.Setenv("COPILOT_OFFLINE", "true")
	s.Setenv("COPILOT_AUTO_UPDATE", "false")
	// It unpacks 235 MB into each new cache.
	s.Setenv("XDG_CACHE_HOME", filepath.Join(os.Getenv("AKM_HARNESSES"), "copilot-cache"))
	s.Setenv("AKM_CACHE_DIR", s.Path("~/.cache/akm"))
}

func connectGemini(s *e2e.Sandbox, url string) {
	s.Setenv("GOOGLE_GEMINI_BASE_URL", url)
	s.Setenv("GEMINI_API_KEY", dummyKey)
	s.Write("~/.gemini/settings.json", `{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"general": {"maxAttempts": 1, "enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
}

func connectOpenCode(s *e2e.Sandbox, url string) {
	for _, feature := range []string{"MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		s.Setenv("OPENCODE_DISABLE_"+feature, "1")
	}
	// It would install its plugin package into each config directory.
	s.Setenv("npm_config_offline", "true")
	s.Write("~/.config/opencode/opencode.json", fmt.Sprintf(`{
		"enabled_providers": ["mock", "akm"],
		"provider": {"mock": {
			"npm": "@ai-sdk/openai-compatible",
			"options": {"baseURL": "%s/v1", "apiKey": %q},
			"models": {"m1": {"reasoning": true, "temperature": true, "limit": {"context": 1000000, "output": 32000}}}}}}`, url, dummyKey))
}

func connectPi(s *e2e.Sandbox, url string) {
	s.Setenv("PI_OFFLINE", "1")
	s.Setenv("PI_TELEMETRY", "0")
	s.Write("~/.pi/agent/settings.json", `{"retry": {"enabled": false}}`)
	s.Write("~/.pi/agent/models.json", fmt.Sprintf(`{"providers": {"mock": {
		"baseUrl": "%s/v1", "api": "openai-completions", "apiKey": %q,
		"models": [{"id": "m1", "reasoning": true, "contextWindow": 1000000}]}}}`, url, dummyKey))
}

func init() { talkers = append(talkers, programs...) }

// forEachProgram runs test in parallel for each program.
func forEachProgram(t *testing.T, test func(*testing.T, program)) {
	t.Parallel()
	for _, p := range programs {
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// run performs c on the machine's harness.
func (m machine) run(t *testing.T, c command) outcome {
	t.Helper()
	c.platform, c.model = m.platform, m.model
	return c.run(t, m.Sandbox)
}

// firstCall returns what the harness first sent to the model.
func (m machine) firstCall(t *testing.T) mockmodel.Request {
	t.Helper()
	calls := m.mock.Requests()
	if len(calls) == 0 {
		t.Fatal("the model was never called")
	}
	return calls[0]
}

// runsShell returns a model that runs the commands in turn, and then says "done".
func (p program) runsShell(commands ...string) mockmodel.Handler {
	return func(r mockmodel.Request) mockmodel.Reply {
		if r.Index >= len(commands) {
			return mockmodel.Reply{Text: "done"}
		}
		return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: p.shell, Arguments: fmt.Sprintf(p.shellArguments, commands[r.Index])}}
	}
}
