package cli

import "github.com/spf13/cobra"

func (a *akm) commandCommand() *cobra.Command {
	group := &cobra.Command{Use: "command", Short: "Run stored commands", Example: "  akm command run ./commands/review.md"}
	group.AddCommand(a.commandRunCommand())
	return group
}

func (a *akm) commandRunCommand() *cobra.Command {
	var call callFlags
	cmd := &cobra.Command{
		Use:   "run <ref>",
		Short: "Send a stored command to an engine",
		Long: `Send a stored command to an engine. <ref> is a ref such as commands/review, or the
path of an AKM, Claude or OpenCode command file. The run is journaled like a workflow's.`,
		Example: `  akm command run .claude/commands/review.md --arguments src/parser.go --engine claude
  akm command run commands/review --agent agents/editor --model fast
  akm command run commands/review --dry-run --show-request`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := call.check(cmd); err != nil {
				return err
			}
			call.Target, call.Agent = args[0], given(cmd, "agent")
			resolved, err := a.app().ResolveCommand(call.Flags, given(cmd, "arguments"))
			if err != nil {
				return err
			}
			return a.send(cmd.Context(), call, resolved)
		},
	}
	flags := cmd.Flags()
	flags.String("arguments", "", "the `text` that replaces $ARGUMENTS")
	flags.String("agent", "", "an agents/ ref, a file, or a harness's own agent; '' for none")
	flags.BoolVar(&call.Literal, "literal", false, "send template syntax that akm does not expand as plain text")
	call.declare(flags)
	return cmd
}

// given returns a flag's value, or nil if it was omitted.
func given(cmd *cobra.Command, name string) *string {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return new(cmd.Flag(name).Value.String())
}
