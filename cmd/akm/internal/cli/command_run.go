package cli

import (
	"github.com/spf13/cobra"

	"akm/ir"
	"akm/resolver"
)

func (a *akm) commandCommand() *cobra.Command {
	group := &cobra.Command{Use: "command", Short: "Run stored commands", Example: "  akm command run ./commands/review.md"}
	group.AddCommand(a.commandRunCommand())
	return group
}

func (a *akm) commandRunCommand() *cobra.Command {
	var (
		call      callFlags
		arguments string
	)
	cmd := &cobra.Command{
		Use:   "run <ref>",
		Short: "Send a stored command to an engine",
		Long: `Send a stored command to an engine. <ref> is a ref such as commands/review, or the
path of an AKM, Claude or OpenCode command file. The run is journaled like a workflow's.`,
		Example: `  akm command run .claude/commands/review.md --arguments src/parser.go --engine claude
  akm command run commands/review --agent agents/editor --model fast
  akm command run commands/review --dry-run --show-request`,
		RunE: func(cmd *cobra.Command, args []string) error {
			call.given.Target = args[0]
			work := resolver.Command{Ref: args[0], Literal: call.given.Literal}
			if cmd.Flags().Changed("arguments") {
				if err := checkText("--arguments", arguments); err != nil {
					return err
				}
				work.Arguments = &arguments
			}
			resolved, err := a.resolveCall(cmd, &call, work)
			if err != nil {
				return err
			}
			return a.runCall(cmd, &call, resolved, ir.KindCommand)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&arguments, "arguments", "", "the `text` that replaces $ARGUMENTS")
	flags.Var(&call.agent, "agent", "an agents/ ref, a file, or a harness's own agent; '' for none")
	flags.BoolVar(&call.given.Literal, "literal", false, "send template syntax that akm does not expand as plain text")
	call.declare(flags)
	return cmd
}
