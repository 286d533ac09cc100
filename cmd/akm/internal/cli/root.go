package cli

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/mcp"
)

// version is what --version prints. A release build sets it with -ldflags -X.
var version = "0.1.0"

func (a *akm) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "akm",
		Short: "Run durable workflows of coding-agent, LLM and shell steps",
		Long: `akm runs workflows of coding-agent, LLM and shell steps, and journals each step,
so that a crash costs nothing that had finished.

Results are readable text on a terminal, and JSON otherwise.`,
		Example: `  akm workflow run ./review.md
  akm workflow list
  akm health`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	a.flags.declare(root.PersistentFlags())
	root.AddCommand(
		a.workflowCommand(),
		a.logCommand(),
		a.journalCommand(),
		a.taskCommand(),
		a.commandCommand(),
		a.agentCommand(),
		a.serveCommand(),
		a.workerCommand(),
		a.notifyCommand(),
		a.mcpCommand(),
		a.migrateCommand(),
		a.lintCommand(),
		a.bundleCommand(),
		a.configCommand(),
		a.modelsCommand(),
		a.healthCommand(),
	)
	return root
}

// Main runs the command that args name, and returns the exit status.
func Main(args []string) (status int) {
	a := newAKM()
	defer func() {
		if cause := recover(); cause != nil {
			if os.Getenv("AKM_DEBUG") == "1" {
				debug.PrintStack()
			}
			status = a.fail(fmt.Errorf("internal error: %v (AKM_DEBUG=1 shows the stack)", cause))
		}
	}()
	if len(args) > 0 && args[0] == mcp.BackgroundArg {
		a.background, args = newBackground(), args[1:]
	}
	root := a.rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	a.enforceUsage(root)
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		a.enableCompletion(root)
	}
	root.SetArgs(args)
	a.args = args
	if err := root.ExecuteContext(context.Background()); err != nil {
		return a.fail(err)
	}
	return 0
}
