package assets

import (
	"maps"
	"path"
	"slices"
	"strings"

	"akm/ir"
)

var interpreters = map[string][]string{
	".sh":    {"bash"},
	".ts":    {"bun"},
	".js":    {"bun"},
	".py":    {"python3"},
	".rb":    {"ruby"},
	".pl":    {"perl"},
	".php":   {"php"},
	".lua":   {"lua"},
	".go":    {"go", "run"},
	".r":     {"Rscript"},
	".swift": {"swift"},
	".kt":    {"kotlin"},
	".kts":   {"kotlinc", "-script"},
	".ps1":   {"powershell", "-NoProfile", "-NonInteractive", "-File"},
	".cmd":   {"cmd", "/d", "/s", "/c"},
	".bat":   {"cmd", "/d", "/s", "/c"},
}

// fallbacks stand in for an interpreter that is not installed.
var fallbacks = map[string]string{"bash": "sh", "bun": "node", "python3": "python", "Rscript": "rscript", "powershell": "pwsh"}

func interpreter(file string) []string { return slices.Clone(interpreters[extension(file)]) }

// Script is a script's text and the program that runs it.
type Script struct {
	Source ir.SourceFile
	Exec   ir.Exec
}

// ReadScript reads a script. Its #! line picks the interpreter, or else its extension.
func ReadScript(a Asset) (*Script, error) {
	argv := interpreter(a.File)
	if argv == nil {
		return nil, a.refuse(0, "unsupported-script", "no interpreter is known for this file's extension",
			"End its name in one of "+strings.Join(slices.Sorted(maps.Keys(interpreters)), " ")+".")
	}
	f, err := a.Read()
	if err != nil {
		return nil, err
	}
	first, _, _ := strings.Cut(f.Text, "\n")
	if argv[0] == "bash" && strings.HasSuffix(first, "\r") {
		return nil, a.refuse(1, "script-line-endings", "the script has CRLF line endings, and a shell would take each CR as part of a command",
			"Save it with LF line endings.")
	}
	exec := ir.Exec{Argv: argv, Fallback: fallbacks[argv[0]], Script: &ir.Script{Name: path.Base(a.File), Text: f.Text}}
	if line, ok := strings.CutPrefix(first, "#!"); ok {
		if exec.Argv, exec.Fallback = shebang(line), ""; len(exec.Argv) == 0 {
			return nil, a.refuse(1, "unsupported-script", "the #! line names no program", "Name one, as in #!/usr/bin/env bash, or remove the line.")
		}
	}
	return &Script{Source: f.SourceFile, Exec: exec}, nil
}

// shebang returns the argv of a #! line. Its words are split as macOS splits
// them, which runs all that Linux runs but for a quoted argument of env -S.
func shebang(line string) []string {
	words := strings.Fields(line)
	switch {
	case len(words) == 0 || path.Base(words[0]) != "env":
		return words
	case len(words) > 1 && strings.HasPrefix(words[1], "-S"):
		return []string{words[0], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), words[0]))}
	case len(words) > 1 && (words[1][0] == '-' || strings.Contains(words[1], "=")):
		return words
	}
	// The program is looked up on PATH in any case, and messages then name it and not env.
	return words[1:]
}
