package cli

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/mcp"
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
			here := a.app()
			newApp := func() *app.App {
				made := app.New(here.Dir, here.User, func(string) {})
				made.Quiet = true
				return made
			}
			if a.stdoutIsTerminal {
				a.warnf("this is for a coding agent to start; `akm mcp --help` says how. Ctrl-D ends it.")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return mcp.Serve(ctx, version, newApp)
		},
	}
}
