package resolver

import (
	"akm/ir"
	"akm/resolver/config"
)

// In a plan that is only simulated, every engine keeps its name and is of one
// platform. Work that names none is on standInEngine.
const (
	standInPlatform = "claude"
	standInEngine   = "default"
)

// ForSimulation returns a Resolver whose plans are never to be run. Of the config it
// reads only the bundles, so that a plan comes out the same on any machine. It
// needs no engine, model, env file, leave to use a tool, or git repository.
func ForSimulation(cfg *config.Config) *Resolver {
	workflow := config.DefaultWorkflow()
	workflow.JudgeEngine = standInEngine
	return &Resolver{simulated: true, library: openLibrary(cfg), config: &config.Config{
		Dirs: cfg.Dirs, Defaults: config.Defaults{Engine: standInEngine}, AllowedTools: []string{anyTool}, Workflow: workflow,
	}}
}

// BindValue returns the value of one declared param: the one given, which may be nil,
// or else its default, or else nil. Its error follows the param's name.
func BindValue(declared, given ir.JSON) (ir.JSON, error) { return bindValue(declared, given) }
