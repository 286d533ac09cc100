package ir

import (
	"slices"
	"strings"
	"time"

	"akm/internal/opt"
)

// Request is one fully resolved piece of work. Exactly one of Exec and Engine
// is set. It holds no secret: credentials and env assets are named, and read
// by the worker at dispatch.
type Request struct {
	Version int     `json:"version"`
	Exec    *Exec   `json:"exec,omitempty"`
	Engine  *Engine `json:"engine,omitempty"`

	// Prompt is a step's prose, or a command's text after substitution.
	Prompt string `json:"prompt,omitempty"`
	// History is set at dispatch, for an LLM, to the exchanges that come before Prompt.
	History []Exchange `json:"-"`
	// Arguments is what replaced $ARGUMENTS. Nil means omitted, not empty.
	Arguments *string `json:"arguments,omitempty"`
	// Command is the stored command or script that the request came from.
	Command *Source `json:"command,omitempty"`
	// SkillDir is the absolute folder of a skill, whose files the agent may read.
	SkillDir string `json:"skillDir,omitempty"`
	Persona  string `json:"persona,omitempty"`
	// PersonaSource is the agent file behind Persona.
	PersonaSource *Source `json:"personaSource,omitempty"`
	// Agent is a native selector, for the harness to look up. It excludes Persona.
	Agent string `json:"agent,omitempty"`
	// Model is exact, never an alias. Empty leaves the choice to the engine.
	Model string `json:"model,omitempty"`
	// Inference has camelCase keys: temperature, maxTokens, contextLength,
	// supportsJsonSchema, enableThinking, effort, reasoningEffort, extraParams,
	// and any other that an author wrote.
	Inference map[string]JSON `json:"inference,omitempty"`
	// Tools is nil when nothing was selected, which leaves the engine's own set.
	Tools        *Tools `json:"tools,omitempty"`
	OutputSchema JSON   `json:"outputSchema,omitempty"`
	// CommandExtensions and PersonaExtensions hold adapter-owned metadata.
	CommandExtensions map[string]string `json:"commandExtensions,omitempty"`
	PersonaExtensions map[string]string `json:"personaExtensions,omitempty"`

	// TimeoutMs is null for no limit. If omitted, Context.DefaultTimeoutMs applies.
	TimeoutMs opt.Value[int64] `json:"timeoutMs,omitzero"`
	// Env holds literal variables, stored in clear. EnvAssets are laid over it.
	Env       map[string]string `json:"env,omitempty"`
	EnvAssets []EnvAsset        `json:"envAssets,omitempty"`
	// Redact names variables whose values are scrubbed from all that is recorded.
	Redact []string `json:"redact,omitempty"`
	// Worktree gives the step, or each item of it, a checkout of its own.
	Worktree bool `json:"worktree,omitempty"`

	Context Context `json:"context,omitzero"`
}

// Context is what a request takes from its entry point rather than from what
// the author wrote.
type Context struct {
	// Dir is the absolute working directory.
	Dir string `json:"dir,omitempty"`
	// DefaultTimeoutMs is zero for no limit.
	DefaultTimeoutMs int64 `json:"defaultTimeoutMs,omitempty"`
	// InheritEnv gives an Exec the worker's whole environment, as a task has
	// it, and not the short list that a workflow step gets.
	InheritEnv bool `json:"inheritEnv,omitempty"`
}

// Normalized returns the request without its context or a fallback program.
// Equivalent direct, task and workflow inputs give equal normalized requests.
func (r Request) Normalized() Request {
	r.Context = Context{}
	if r.Exec != nil && r.Exec.Fallback != "" {
		exec := *r.Exec
		exec.Fallback, r.Exec = "", &exec
	}
	return r
}

// Timeout returns the limit on one attempt, and false if there is none.
func (r Request) Timeout() (time.Duration, bool) {
	if r.TimeoutMs.IsZero() {
		return time.Duration(r.Context.DefaultTimeoutMs) * time.Millisecond, r.Context.DefaultTimeoutMs > 0
	}
	ms, limited := r.TimeoutMs.Get()
	return time.Duration(ms) * time.Millisecond, limited
}

// Exec is a process that is run with no shell in between.
type Exec struct {
	Argv []string `json:"argv"`
	// Fallback, if set, takes the place of Argv[0] where that is not on the process's PATH.
	Fallback string `json:"fallback,omitempty"`
	// Script, if set, is written to a temporary file whose path ends Argv.
	Script *Script `json:"script,omitempty"`
	// Cwd is relative to Context.Dir and must stay inside it.
	Cwd     string   `json:"cwd,omitempty"`
	PassEnv []string `json:"passEnv,omitempty"`
	// Context is ContextInFile, or empty.
	Context string `json:"context,omitempty"`
}

// Mentions reports whether the command or its script has a variable's name in it.
func (e *Exec) Mentions(variable string) bool {
	return e.Script != nil && strings.Contains(e.Script.Text, variable) ||
		slices.ContainsFunc(e.Argv, func(arg string) bool { return strings.Contains(arg, variable) })
}

// ContextInFile says that a program reads its params, inputs and item from files,
// and so may start when they are too large for variables.
const ContextInFile = "file"

// Script is the frozen text of a script asset.
type Script struct {
	// Name is the file's base name, with its extension.
	Name string `json:"name"`
	Text string `json:"text"`
	// InPlace puts the file's path for each "{0}" in Argv, and not at its end.
	InPlace bool `json:"inPlace,omitempty"`
}

// PlatformLLM is the platform of a direct OpenAI-compatible connection.
const PlatformLLM = "llm"

// Engine holds the frozen settings of the engine that serves a request.
type Engine struct {
	Name string `json:"name"`
	// Platform picks the lowerer: PlatformLLM, or a harness's id such as "claude".
	Platform string `json:"platform"`

	// Bin replaces the platform's usual program. Args go before the lowered ones.
	Bin  string   `json:"bin,omitempty"`
	Args []string `json:"args,omitempty"`

	// Endpoint, Provider and Credential describe an LLM connection: the
	// engine's own, or the one that an opencode-sdk engine borrows.
	Endpoint   string      `json:"endpoint,omitempty"`
	Provider   string      `json:"provider,omitempty"`
	Credential *Credential `json:"credential,omitempty"`

	// Concurrency caps a run's attempts in flight on this engine. Zero is no cap.
	Concurrency int    `json:"concurrency,omitempty"`
	Price       *Price `json:"price,omitempty"`
}

// Credential says where a secret is found at dispatch. An engine's API key has
// only Env, File and Optional. The rest is for the list of a whole plan's secrets.
type Credential struct {
	// Env lists variables, of which the first that is set wins.
	Env []string `json:"env,omitempty"`
	// File is an absolute path. One trailing newline is dropped.
	File string `json:"file,omitempty"`
	// Optional lets the request go out with no key if none is found.
	Optional bool `json:"optional,omitempty"`

	// Declared means that a unit redacts the one variable in Env.
	Declared bool `json:"declared,omitempty"`
	// Literal is a value that a unit's literal env gives the one variable in Env.
	Literal string `json:"literal,omitempty"`
	// Asset is a unit's env asset.
	Asset *EnvAsset `json:"asset,omitempty"`
}

// Price is in US dollars per million tokens.
type Price struct {
	InputPerMTok  float64 `json:"inputPerMTok"`
	OutputPerMTok float64 `json:"outputPerMTok"`
	// CachedInputPerMTok is nil if cached input costs as much as any other.
	CachedInputPerMTok *float64 `json:"cachedInputPerMTok,omitempty"`
}

// Tools is a selection. With Allow, exactly those tools are offered. Without
// it, the engine's own set is, changed by Grant and Deny. With no field set, none is.
type Tools struct {
	Allow []string `json:"allow,omitempty"`
	// Grant names tools that are offered as well, and run without asking.
	Grant []string `json:"grant,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Rules is a map whose values are not all booleans, as its author wrote it.
	Rules JSON `json:"rules,omitempty"`
}

// EnvAsset names a dotenv file whose values are read at dispatch.
type EnvAsset struct {
	Ref string `json:"ref"`
	// Path is absolute, and must still resolve inside Root when it is read.
	Path string `json:"path"`
	Root string `json:"root"`
	// Keys are the variables it had at the freeze. No other is injected.
	Keys    []string `json:"keys,omitempty"`
	Secrets []Secret `json:"secrets,omitempty"`
	// IsSecret says that the file is no dotenv file but one secret, which each of Keys is set to.
	IsSecret bool `json:"isSecret,omitempty"`
}

// Secret names a file that an env asset's values refer to.
type Secret struct {
	// Placeholder is the text that stands for it, such as "${secret:lab-key}".
	Placeholder string `json:"placeholder"`
	// Path is absolute, and must still resolve inside Root when it is read.
	Path string `json:"path"`
	Root string `json:"root"`
}
