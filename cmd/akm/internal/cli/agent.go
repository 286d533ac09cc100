package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"akm/internal/diag"
)

const maxPromptBytes = 16 << 20

func (a *akm) agentCommand() *cobra.Command {
	var (
		call      callFlags
		prompt    string
		fromStdin bool
	)
	cmd := &cobra.Command{
		Use:   "agent [agent-ref]",
		Short: "Send a prompt to an engine, or open its own interface",
		Long: `Send a prompt, exactly as given, to an engine. [agent-ref] is an agents/ ref, the path
of an agent file, or the name of one of the harness's own agents.

With no prompt, agent or model, the engine's own interface opens, and nothing is journaled.`,
		Example: `  akm agent --engine claude --prompt "Why does the build fail?"
  git diff | akm agent .claude/agents/reviewer.md --prompt-stdin
  akm agent --engine codex`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				call.Agent = &args[0]
			}
			err := call.check(cmd)
			if err == nil && fromStdin {
				prompt, err = readPrompt(os.Stdin)
			}
			switch {
			case err != nil:
				return err
			case !fromStdin && !cmd.Flags().Changed("prompt"):
				return a.interact(cmd.Context(), call)
			case strings.TrimSpace(prompt) == "":
				return usageError(cmd, diag.MissingArgument, "The prompt is empty.")
			}
			resolved, err := a.app().ResolvePrompt(call.Flags, prompt)
			if err != nil {
				return err
			}
			return a.send(cmd.Context(), call, resolved)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&prompt, "prompt", "", "the `text` to send")
	flags.BoolVar(&fromStdin, "prompt-stdin", false, "read the prompt from standard input")
	cmd.MarkFlagsMutuallyExclusive("prompt", "prompt-stdin")
	call.declare(flags)
	return cmd
}

func readPrompt(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxPromptBytes+1))
	switch {
	case err != nil:
		return "", diag.Errorf(diag.InvalidFlagValue, "--prompt-stdin: %w", err)
	case len(data) > maxPromptBytes:
		return "", diag.Errorf(diag.InvalidFlagValue, "The prompt is larger than 16 MiB.").WithHint("Put the text in a file, and name the file in the prompt.")
	}
	return string(data), nil
}

func (a *akm) interact(ctx context.Context, c callFlags) error {
	call, argv, err := a.app().ResolveSession(c.Flags)
	if err != nil {
		return err
	} else if c.dryRun {
		return a.send(ctx, c, call)
	}
	a.explain(call.Explained)
	return a.become(call.Request().Engine.Name, argv, call.Request().Context.Dir)
}

// become replaces this process with a harness, which then has the terminal, the
// signals and the exit status to itself.
func (a *akm) become(engine string, argv []string, dir string) error {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return diag.Errorf(diag.InvalidConfig, "Engine %q cannot start: %w", engine, err).
			WithHint("Install %s, or set engines.%s.bin. PATH is %s", argv[0], engine, os.Getenv("PATH"))
	}
	a.flushConfigWarnings()
	// Some harnesses take their directory from PWD.
	if err = errors.Join(os.Chdir(dir), os.Setenv("PWD", dir)); err == nil {
		err = syscall.Exec(program, argv, os.Environ())
	}
	return diag.Errorf(diag.InvalidConfig, "Engine %q cannot start %s: %w", engine, program, err)
}
