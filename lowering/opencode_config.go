package lowering

import (
	"slices"
	"strings"

	"akm/ir"
)

// openCodeOwn names the agent and the provider that a request adds to the config.
const openCodeOwn = "akm"

var openCodeTools = dialect{
	names: map[string][]string{
		toolRead: {"read"}, toolList: {"list"}, toolGlob: {"glob"}, toolGrep: {"grep"}, toolEdit: {"edit"}, toolWrite: {"edit"}, toolShell: {"bash"},
		toolFetch: {"webfetch"}, toolSearch: {"websearch"}, toolTodo: {"todowrite"}, toolTask: {"task"}, toolSkill: {"skill"},
	},
	others: []string{outsideDirectory, "doom_loop", "question", "lsp", "codesearch", "todoread"},
	mcp:    func(server, name string) string { return server + "_" + name },
	pattern: func(t tool) string {
		if t.name != toolShell {
			return ""
		}
		if prefix, ok := strings.CutSuffix(t.pattern, ":*"); ok {
			return prefix + " *"
		}
		return t.pattern
	},
}

// openCodeConfig is laid over the user's own by OpenCode.
type openCodeConfig struct {
	Model    string                      `json:"model,omitempty"`
	Agent    map[string]openCodeAgent    `json:"agent,omitempty"`
	Provider map[string]openCodeProvider `json:"provider,omitempty"`
	// Permission holds for every agent.
	Permission ir.JSON `json:"permission,omitempty"`
	// Providers is for version 2 alone, which reads the other keys too.
	Providers map[string]openCode2Provider `json:"providers,omitempty"`
}

type openCodeAgent struct {
	Mode        string   `json:"mode,omitempty"`
	Prompt      ir.JSON  `json:"prompt,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	Permission  ir.JSON  `json:"permission,omitempty"`
}

type openCodeProvider struct {
	Package string                   `json:"npm"`
	Options openCodeConnection       `json:"options"`
	Models  map[string]openCodeModel `json:"models"`
}

type openCodeConnection struct {
	BaseURL     string            `json:"baseURL"`
	APIKey      string            `json:"apiKey"`
	QueryParams map[string]string `json:"queryParams,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
}

func newOpenCodeConnection(endpoint string) openCodeConnection {
	base, apiVersion := splitEndpoint(endpoint)
	connection := openCodeConnection{BaseURL: base, APIKey: "{env:" + openCodeKeyEnv + "}"}
	if apiVersion != "" {
		connection.QueryParams = map[string]string{"api-version": apiVersion}
		connection.Headers = map[string]string{azureKeyHeader: connection.APIKey}
	}
	return connection
}

// openCodeModel lets the settings of those names through to the model.
type openCodeModel struct {
	Reasoning   bool `json:"reasoning"`
	Temperature bool `json:"temperature"`
}

// addAgent completes agent with the request's sampling settings. If it then has
// any setting, it is defined, or laid over the native agent. It returns the
// name to select.
func (c *openCodeConfig) addAgent(d *draft, agent openCodeAgent) string {
	// Version 2 accepts them, and does not send them.
	if !d.isOpenCode2() {
		agent.Temperature, agent.TopP = takeSampling(d)
	}
	name := take(&d.rest.Agent)
	if agent.Prompt == nil && agent.Permission == nil && agent.Temperature == nil && agent.TopP == nil {
		return name
	}
	if name == "" {
		name, agent.Mode = openCodeOwn, "primary"
	} else if agent.Permission != nil {
		d.untranslated("tools", "merges the selection with the native agent's own permissions, which may allow more")
	}
	c.Agent = map[string]openCodeAgent{name: agent}
	return name
}

// keepOwnAgent defines a plain agent under akm's name, if the request has no use for that.
// A conversation of version 2 remembers its agent, and cannot go on without it.
func (c *openCodeConfig) keepOwnAgent(d *draft) {
	if d.isOpenCode2() && c.Agent == nil {
		c.Agent = map[string]openCodeAgent{openCodeOwn: {Mode: "primary"}}
	}
}

func takeSampling(d *draft) (temperature, topP *float64) {
	if v, ok := takeInference[float64](d, "temperature"); ok {
		temperature = &v
	}
	if v, ok := takeInference[float64](d, "topP", "top_p"); ok {
		topP = &v
	}
	return temperature, topP
}

func (c *openCodeConfig) export(d *draft) {
	if text := encode(c); text != "{}" {
		d.setenv("OPENCODE_CONFIG_CONTENT", text)
	}
}

// openCodeRules takes the request's tools, as rules of which the last match wins.
func openCodeRules(d *draft) (exact bool, allow, deny []rule) {
	var skill []rule
	if dir := d.rest.SkillDir; dir != "" {
		skill = []rule{{outsideDirectory, dir + "/*"}}
	}
	s := d.takeTools()
	if s == nil {
		return false, skill, nil
	}
	allow, deny = d.translate(s, openCodeTools)
	allow = append(allow, skill...)
	// The scripts of version 2's execute tool can fetch URLs.
	if d.isOpenCode2() && !s.exact && s.denies(toolFetch) {
		deny = append(deny, rule{name: "execute"})
	}
	// No rule in the config removes it. A session's rules do, and only the server takes those.
	if d.isOpenCode2() && d.engine.Platform == "opencode" && !s.permits(toolSkill) {
		d.untranslated("tools", "still offers its skill tool in version 2, which opencode-sdk does not")
	}
	return s.exact, allow, deny
}

// openCodePermission writes the rules by hand, because their order matters.
func openCodePermission(exact bool, allow, deny []rule) ir.JSON {
	// OpenCode expands {env:X} and {file:F} anywhere in the config's text.
	quote := func(text string) string { return strings.ReplaceAll(quoted(text), "{", `\u007b`) }
	var tools []string
	if exact {
		tools = append(tools, `"*":"deny"`)
	}
	for _, name := range ruleNames(slices.Concat(allow, deny)) {
		var verdict string
		var patterns []string
		for i, r := range slices.Concat(allow, deny) {
			word := `"deny"`
			if i < len(allow) {
				word = `"allow"`
			}
			if r.name == name && r.pattern == "" {
				verdict = word
			} else if r.name == name {
				patterns = append(patterns, quote(r.pattern)+":"+word)
			}
		}
		if len(patterns) > 0 && verdict != `"deny"` {
			if verdict != "" {
				patterns = slices.Insert(patterns, 0, `"*":`+verdict)
			}
			verdict = "{" + strings.Join(patterns, ",") + "}"
		}
		tools = append(tools, quote(name)+":"+verdict)
	}
	if len(tools) == 0 {
		return nil
	}
	return ir.JSON("{" + strings.Join(tools, ",") + "}")
}
