package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/terminal"
)

const internalErrorStatus = 70

// color is an SGR parameter.
type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	dim    color = "2"
)

// say writes one message to stderr, after a coloured label that may be empty.
// It is safe for concurrent use.
func (a *akm) say(c color, label, message string) {
	label = terminal.Clean(label)
	if label != "" {
		if a.stderrIsTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
			label = "\x1b[" + string(c) + "m" + label + "\x1b[0m"
		}
		label += " "
	}
	a.stderrLock.Lock()
	defer a.stderrLock.Unlock()
	fmt.Fprintln(os.Stderr, label+terminal.Clean(strings.TrimSuffix(message, "\n")))
}

// progressf reports a step of the work, unless --quiet is given.
func (a *akm) progressf(c color, label, format string, args ...any) {
	if !a.flags.quiet {
		a.say(c, label, fmt.Sprintf(format, args...))
	}
}

// warnf prints a warning, unless --quiet is given.
func (a *akm) warnf(format string, args ...any) {
	if a.background != nil {
		a.background.warnings = append(a.background.warnings, fmt.Sprintf(format, args...))
		return
	}
	a.progressf(yellow, "warning:", format, args...)
}

// fail reports err on stderr, and returns the exit status.
func (a *akm) fail(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	f, status := app.FailureOf(err), internalErrorStatus
	if f.Code != "" {
		status = f.Code.Exit()
	}
	if a.background != nil {
		_ = a.print(f) // Whoever started this process may be gone.
		return status
	} else if a.format() != "text" {
		if text := new(strings.Builder); a.render(text, a.format(), f, nil) == nil {
			a.say(red, "", text.String())
			return status
		}
	}
	a.say(red, "error:", failureText(f))
	return status
}

// failureText shows each diagnostic in full, in place of its headline in the message.
func failureText(f app.Failure) string {
	summary, hint := f.Error, f.Hint
	var faults strings.Builder
	for _, d := range f.Diagnostics {
		if before, after, found := strings.Cut(summary, d.Headline()); found {
			summary = before + strings.TrimPrefix(after, "\n")
		}
		if d.Remedy == hint {
			hint = ""
		}
		faults.WriteString("\n" + d.String())
	}
	if summary = strings.TrimRight(summary, ": \n"); summary == "" {
		summary = wording.Count(len(f.Diagnostics), "fault") + " found"
	}
	if f.Code != "" {
		summary += fmt.Sprintf(" [%s]", f.Code)
	}
	if hint != "" {
		hint = "\n  " + hint
	}
	return summary + faults.String() + hint
}
