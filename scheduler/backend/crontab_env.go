package backend

import (
	"os"
	"strings"

	"akm/internal/lazy"
)

// wordPart is a piece of a word as quoteForShell or quoteForCron writes it.
const wordPart = `[A-Za-z0-9_./:,+@-]+|'[^']*'|"'"|\\%`

var (
	wordParts  = lazy.Regexp(wordPart)
	assignment = lazy.Regexp(`^(\w+)=((?:` + wordPart + `)*) `)
	rowCommand = lazy.Regexp(`\n(?:\S+ ){5}(.*)`)
	scriptCall = lazy.Regexp(`^/bin/sh ((?:` + wordPart + `)+)$`)
)

func unquote(word string) string {
	return wordParts().ReplaceAllStringFunc(word, func(part string) string {
		if part[0] == '\'' || part[0] == '"' {
			return part[1 : len(part)-1]
		}
		return strings.TrimPrefix(part, `\`)
	})
}

// installedEnv reads back the variables that Render wrote. It returns nil if the
// row's script is gone, or the row was edited into another form.
func installedEnv(e Entry) (env []string) {
	row := rowCommand().FindStringSubmatch(e.Text)
	if row == nil {
		return nil
	}
	command, quote := row[1], quoteForCron
	if call := scriptCall().FindStringSubmatch(command); call != nil {
		script, _ := os.ReadFile(unquote(call[1])) // No text has no variables.
		command, quote = string(script), quoteForShell
	}
	for m := assignment().FindStringSubmatch(command); m != nil; m = assignment().FindStringSubmatch(command) {
		env, command = append(env, m[1]+"="+unquote(m[2])), command[len(m[0]):]
	}
	if !strings.HasPrefix(command, quote(e.Program)+" ") {
		return nil
	}
	return env
}
