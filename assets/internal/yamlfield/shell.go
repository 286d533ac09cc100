package yamlfield

import (
	"maps"
	"slices"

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

// Shells returns the values that "shell" can have.
func Shells() []string { return slices.Sorted(maps.Keys(shells)) }

// Run returns the process for the text of a "run". An empty shell is the default one.
func Run(shell, text string) ir.Exec {
	if shell == "" {
		return ir.Exec{Argv: []string{"bash", "-e", "-c", text}, Fallback: "sh"}
	}
	return ir.Exec{Argv: append(slices.Clone(shells[shell]), text)}
}
