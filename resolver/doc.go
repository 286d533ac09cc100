// Package resolver turns sources and config into frozen requests and plans.
// Every entry point goes through Resolver.Resolve, so none chooses a model,
// reads tools or builds a prompt by itself. It imports assets, ir, lowering,
// schemas and the leaves.
//
// Open, Resolver.LocateWorkflow, Resolver.FreezeWorkflow, WorkflowOptions, BindParams
// and Flag are promised. The other names are exported
// for akm's own packages, and can change.
package resolver
