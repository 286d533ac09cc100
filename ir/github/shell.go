package github

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// shells holds each shell's argv, up to the text. As on GitHub, all but cmd stop
// at the first failing line.
var shells = map[string][]string{
	"sh":         {"sh", "-e", "-c"},
	"bash":       {"bash", "-eo", "pipefail", "-c"},
	"zsh":        {"zsh", "-e", "-c"},
	"pwsh":       {"pwsh", "-NoProfile", "-NonInteractive", "-Command", stopOnError},
	"powershell": {"powershell", "-NoProfile", "-NonInteractive", "-Command", stopOnError},
	"cmd":        {"cmd", "/d", "/s", "/c"},
}

// stopOnError goes before the text, as PowerShell joins all that follows -Command.
// From version 7.4 its second setting stops at a failing program too.
const stopOnError = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true;"

// Shells returns the shells that take their script as an argument, which are those that a task can have.
func Shells() []string { return slices.Sorted(maps.Keys(shells)) }

// Inline returns the process for the text of a "run" under one of Shells. An empty shell is the default one.
func Inline(shell, text string) ir.Exec {
	if shell == "" {
		return ir.Exec{Argv: []string{"bash", "-e", "-c", text}, Fallback: "sh"}
	}
	return ir.Exec{Argv: append(slices.Clone(shells[shell]), text)}
}

var (
	// In a custom shell, double quotes keep spaces in one argument.
	shellWord  = lazy.Regexp(`(?:"[^"]*"|[^\s"])+`)
	extensions = map[string]string{"sh": ".sh", "bash": ".sh", "pwsh": ".ps1", "powershell": ".ps1", "cmd": ".cmd", "python": ".py"}
)

// Run is Inline for a step of a job, whose shell may also be python, or a
// command with "{0}" for the path of the script.
func Run(shell, text string) (ir.Exec, error) {
	switch {
	case shell == "" || shells[shell] != nil:
		return Inline(shell, text), nil
	case shell == "python":
		return ir.Exec{Argv: []string{"python3"}, Fallback: "python", Script: &ir.Script{Name: "step.py", Text: text}}, nil
	case !strings.Contains(shell, "{0}") || strings.Count(shell, `"`)%2 == 1:
		return ir.Exec{}, fmt.Errorf("shell %.64q is not supported", shell)
	}
	argv := shellWord().FindAllString(shell, -1)
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], `"`, "")
	}
	return ir.Exec{Argv: argv, Script: &ir.Script{Name: "step" + extensions[argv[0]], Text: text, InPlace: true}}, nil
}
