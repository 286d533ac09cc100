package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"akm/engine"
	"akm/engine/view"
)

func (a *akm) workflowApproveCommand() *cobra.Command {
	return a.answerCommand("approve", "Approve a step that waits, and go on with the run", true)
}

func (a *akm) workflowRejectCommand() *cobra.Command {
	return a.answerCommand("reject", "Reject a step that waits, which fails it", false)
}

func (a *akm) answerCommand(name, short string, approved bool) *cobra.Command {
	answer := engine.Answer{Approved: approved}
	cmd := &cobra.Command{
		Use:   name + " <run> <step>",
		Short: short,
		Long: short + `.

The answer is recorded with your user name and the time. If no process drives
the run, this one does; after a rejection it starts nothing.`,
		Example: "  akm workflow " + name + ` 01JFY3Q8 sign-off --comment "Read the changelog"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			answer.Step, answer.By = args[1], userName()
			return a.withRun(cmd.Context(), args[0], func(e *engine.Engine, id string) error {
				spell := spell{akm: a, engine: e, withStatus: true}
				return spell.run(cmd.Context(), func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
					return e.Answer(ctx, id, answer, drive)
				})
			})
		},
	}
	cmd.Flags().StringVar(&answer.Comment, "comment", "", "a `remark` for the record, which later steps can read")
	return cmd
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), fmt.Sprintf("uid %d", os.Getuid()))
}

// askApproval puts the first open question to the person at the terminal. It
// reports false if there is none, or they would rather answer later.
func (a *akm) askApproval(steps []view.Step) (engine.Answer, bool) {
	if !a.stderrIsTerminal || !a.stdoutIsTerminal || !term.IsTerminal(int(os.Stdin.Fd())) {
		return engine.Answer{}, false
	}
	for _, step := range steps {
		if step.Question == "" {
			continue
		}
		a.say(yellow, "?", fmt.Sprintf("%s asks:\n%s", step.ID, question(step)))
		for lines := bufio.NewScanner(os.Stdin); ; {
			fmt.Fprint(os.Stderr, "Approve? y, n, or Enter to answer later: ")
			lines.Scan()
			switch reply := strings.ToLower(strings.TrimSpace(lines.Text())); reply {
			case "":
				return engine.Answer{}, false
			case "y", "yes", "n", "no":
				return engine.Answer{Step: step.ID, Approved: reply[0] == 'y', By: userName()}, true
			}
		}
	}
	return engine.Answer{}, false
}
