package cli

import (
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/assets/workflow"
	"akm/cmd/akm/internal/mcp"
	"akm/resolver"
)

func (a *akm) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let a coding agent start and follow runs, over the Model Context Protocol",
		Long: `Serve the Model Context Protocol on stdin and stdout, for a coding agent that
starts this command in a project's directory.

Its tools are list, plan, start, runs, status, logs, show, resume and cancel.
A run outlives the agent. No tool approves a step or changes the config.`,
		Example: `  claude mcp add akm -- akm mcp
  codex mcp add akm -- akm mcp`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := mcp.Options{Version: version, Catalogue: startable}
			if a.stdoutIsTerminal {
				a.warnf("this is for a coding agent to start; `akm mcp --help` says how. Ctrl-D ends it.")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return mcp.Serve(ctx, options)
		},
	}
}

// startable reads the config anew, since a server may last for days.
func startable() (mcp.Catalogue, error) {
	cfg, err := newAKM().app().LoadConfig()
	if err != nil {
		return mcp.Catalogue{}, err
	}
	result, library := mcp.Catalogue{Entries: []mcp.Entry{}, Warnings: cfg.Warnings}, resolver.New(cfg).Library()
	for _, kind := range []assets.Kind{assets.Workflows, assets.Tasks} {
		list, faults := catalogue(library, kind)
		for _, fault := range faults {
			result.Warnings = append(result.Warnings, fault.Headline())
		}
		for _, asset := range list {
			entry, err := describeStartable(asset.Asset)
			if entry.Kind, entry.Ref = kind.Singular(), asset.name; err != nil {
				entry.Error = err.Error()
			}
			result.Entries = append(result.Entries, entry)
		}
	}
	return result, nil
}

func describeStartable(asset assets.Asset) (mcp.Entry, error) {
	if asset.Kind == assets.Tasks {
		t, err := resolver.ReadTask(asset)
		if err != nil {
			return mcp.Entry{}, err
		}
		return mcp.Entry{Title: t.Name, Description: strings.TrimSpace(t.Description + " " + t.WhenToUse), Params: withoutSecretDefaults(t.Inputs)}, nil
	}
	w, err := parseWorkflow(asset)
	if err != nil {
		return mcp.Entry{}, err
	}
	return mcp.Entry{Title: w.Title, Description: w.Description, Params: withoutSecretDefaults(w.Params)}, nil
}

func parseWorkflow(asset assets.Asset) (*workflow.Workflow, error) {
	file, err := asset.Read()
	if err != nil {
		return nil, err
	}
	return workflow.Parse(file.Path, []byte(file.Text))
}
