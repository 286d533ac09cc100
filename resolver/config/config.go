package config

import (
	"cmp"
	"slices"

	"akm/internal/jsondoc"
	"akm/internal/opt"
	"akm/ir"
)

// Config is config.json, merged over its bases and checked. Paths are absolute.
type Config struct {
	Dirs Dirs
	// Bundles are in the file's order, disabled and remote ones included.
	Bundles            []Bundle
	DefaultBundle      string
	DefaultWriteTarget string
	// Engines holds the configured engines. Engine also knows the implicit ones.
	Engines  map[string]Engine
	Defaults Defaults
	// AllowedTools is execution.allowedTools.
	AllowedTools []string
	// SharedEnvBundles names the bundles whose env and secret assets any workflow may use.
	SharedEnvBundles []string
	Workflow         Workflow
	Scheduler        Scheduler
	Journal          Journal
	Output           Output
	Notify           []Receiver
	Webhooks         map[string]Webhook
	// ModelAliases is the root table: alias, then column, then model. Keys are lower-case.
	ModelAliases map[string]map[string]Alias
	// Warnings describe what was read but not applied as written.
	Warnings []string

	tree *jsondoc.Node
}

// Position is the place of a key. Its zero value means that no file has the key.
type Position = jsondoc.Position

// Position returns where a key was set, which may be in a base config:
// Position("engines", "lab", "model").
func (c *Config) Position(path ...string) Position {
	if n := c.tree.Get(path...); n != nil {
		return n.At
	}
	return Position{}
}

// Bundle is one entry of "bundles".
type Bundle struct {
	Name string
	// Kind is "filesystem", "git", "npm" or "website".
	Kind string
	// Path is set only for the filesystem kind.
	Path     string
	Enabled  bool
	Writable bool
	// RegistryID is set on an installed third-party bundle.
	RegistryID string
	Components []Component
}

// Filesystem is the Kind of a bundle that is a local directory.
const Filesystem = "filesystem"

// BundleKinds lists the kinds of bundle. Those after the first are remote, and are not read.
var BundleKinds = []string{Filesystem, "git", "npm", "website"}

// Component is a part of a bundle with its own root and adapter.
type Component struct {
	Name string
	// Root is relative to the bundle's path, and lexically inside it.
	Root string
	// Adapter is empty if it is to be detected.
	Adapter  string
	Writable bool
}

// The kinds of engine.
const (
	KindAgent = "agent"
	KindLLM   = "llm"
)

// PlatformSDK is the one platform that borrows an LLM engine's connection.
const PlatformSDK = "opencode-sdk"

// platforms lists the platforms of agent engines.
var platforms = []string{"opencode", PlatformSDK, "claude", "codex", "gemini", "aider", "copilot", "pi", "amazonq", "openhands"}

// Engine is one entry of "engines", as written: no default is filled in.
type Engine struct {
	Name string
	Kind string
	// Platform is ir.PlatformLLM for the llm kind.
	Platform  string
	Model     string
	TimeoutMs opt.Value[int64]
	// ModelAliases has lower-case keys.
	ModelAliases map[string]Alias
	Price        *ir.Price
	// Concurrency is zero for no cap.
	Concurrency int

	// Bin is a name to look up on PATH, or an absolute path.
	Bin       string
	Args      []string
	Workspace string
	LLMEngine string

	Endpoint string
	Provider string
	// At most one of these is set: the VAR of apiKey "$VAR", the name of apiKey
	// "secret://name", and apiKeyFile.
	APIKeyEnv, APIKeySecret, APIKeyFile string
	// Inference holds the inference keys that are set, as canonical JSON.
	Inference map[string]ir.JSON
}

// Alias is an entry of a modelAliases table.
type Alias struct {
	Model string
	At    Position
}

// Engine returns the engine of that name. A platform id that is not configured
// means that platform with its defaults.
func (c *Config) Engine(name string) (Engine, bool) {
	if e, ok := c.Engines[name]; ok {
		return e, true
	}
	if slices.Contains(platforms, name) {
		return Engine{Name: name, Kind: KindAgent, Platform: name}, true
	}
	return Engine{}, false
}

// Connection returns the LLM engine that an opencode-sdk engine borrows, if any.
func (c *Config) Connection(e Engine) (Engine, bool) {
	if e.Platform != PlatformSDK {
		return Engine{}, false
	}
	llm, ok := c.Engines[cmp.Or(e.LLMEngine, c.Defaults.LLMEngine)]
	return llm, ok
}

// Defaults is what work gets if it names none. Any may be empty.
type Defaults struct {
	Engine, LLMEngine string
	// Tools is nil if it is not set. An empty list selects no tool.
	Tools []string
}

// Workflow holds the workflow.* settings, with defaults filled in.
type Workflow struct {
	JudgeEngine           string
	MaxConcurrency        int
	DefaultMapConcurrency int
}

// Scheduler holds the scheduler.* settings.
type Scheduler struct {
	// Enabled lists qualified refs. It is nil only if the key is absent.
	Enabled []string
	// Policy has its defaults filled in, and each of Policies inherits from it.
	Policy   Policy
	Policies map[string]Policy
}

// Policy says what a schedule does about overlapping and missed firings.
type Policy struct{ Overlap, CatchUp string }

// Output holds the command line's defaults. Either may be empty.
type Output struct{ Format, Detail string }

// Formats and Details list the values of output.format and output.detail.
var (
	Formats = []string{"json", "jsonl", "yaml", "text", "md", "html"}
	Details = []string{"brief", "normal", "full"}
)
