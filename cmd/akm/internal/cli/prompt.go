package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/internal/terminal"
	"akm/ir"
)

// prompt puts a run's questions to the person at the terminal.
type prompt struct {
	akm *akm
	// later has the steps that they have chosen to answer later.
	later map[string]bool
}

// next asks the open questions in turn, until one is answered. It reports false
// if there is no terminal, or none is.
func (p prompt) next(status app.Status) (engine.Answer, bool) {
	if !p.akm.stderrIsTerminal || !p.akm.stdoutIsTerminal || !term.IsTerminal(int(os.Stdin.Fd())) {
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
