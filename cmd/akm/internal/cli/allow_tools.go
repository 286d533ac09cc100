package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"akm/ir"
)

// offerToAllowTools asks at a terminal for the tools that a built-in workflow lacks.
// Without a yes the freeze then fails, and gives the line that allows them.
func (a *akm) offerToAllowTools(ctx context.Context, flags ir.Flags) error {
	if !a.stderrIsTerminal || !a.stdoutIsTerminal || !term.IsTerminal(int(os.Stdin.Fd())) {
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
