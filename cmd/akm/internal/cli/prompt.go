package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/internal/terminal"
	"akm/ir"
)

// canAsk reports whether a person is there to answer.
func (a *akm) canAsk() bool {
	return a.stderrIsTerminal && a.stdoutIsTerminal && term.IsTerminal(int(os.Stdin.Fd()))
}

// prompt puts a run's questions to the person at the terminal.
type prompt struct {
	akm *akm
	// later has the steps that they have chosen to answer later.
	later map[string]bool
}

// next asks the open questions in turn, until one is answered. It reports false
// if there is no terminal, or none is.
func (p prompt) next(status app.Status) (engine.Answer, bool) {
	if !p.akm.canAsk() {
		return engine.Answer{}, false
	}
	lines := bufio.NewScanner(os.Stdin)
	ask := func(text string) (reply string, given bool) {
		fmt.Fprint(os.Stderr, text)
		given = lines.Scan()
		return strings.TrimSpace(lines.Text()), given
	}
	for _, step := range status.Workflow.Steps {
		if step.Question == "" || p.later[step.ID] {
			continue
		}
		fmt.Fprint(os.Stderr, terminal.Clean(changeSoFar(status)))
		p.akm.say(yellow, "?", fmt.Sprintf("%s asks:\n%s", asker(step), question(step)))
		for !p.later[step.ID] {
			reply, given := ask("Approve? y, n, or Enter to answer later: ")
			if !given {
				return engine.Answer{}, false
			}
			switch answer := (engine.Answer{Step: step.ID}); strings.ToLower(reply) {
			case "":
				p.later[step.ID] = true
			case "y", "yes":
				answer.Approved = true
				return answer, true
			case "n", "no":
				if step.Kind != ir.ApprovalStep {
					answer.Comment, given = ask("What should change? ")
				}
				return answer, given
			}
		}
	}
	return engine.Answer{}, false
}

// offerToAllowTools asks at a terminal for the tools that a built-in workflow lacks.
// Without a yes the freeze then fails, and gives the line that allows them.
func (a *akm) offerToAllowTools(ctx context.Context, flags ir.Flags) error {
	if !a.canAsk() {
		return nil
	}
	tools := a.app().ToolsToAllow(flags)
	if len(tools) == 0 {
		return nil
	}
	text := fmt.Sprintf("%s lets its agents use %s without asking.", flags.Target, strings.Join(tools, ", "))
	if slices.Contains(tools, "Bash") {
		text += " With Bash they can run any command, with your rights."
	}
	a.say(yellow, "?", text+"\nA yes is saved in execution.allowedTools, and holds for every workflow and command.")
	fmt.Fprint(os.Stderr, "Allow them? y or n: ")
	lines := bufio.NewScanner(os.Stdin)
	if !lines.Scan() || !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(lines.Text()))) {
		return nil
	}
	return a.app().AllowTools(ctx, tools)
}
