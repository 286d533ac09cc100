package github

import (
	"strings"
	"unicode"

	"akm/internal/lazy"
)

// Inert reports whether a shell reads text as nothing but part of one word, in
// quotes or outside them. zsh expands a word that starts with "=".
func Inert(text string) bool {
	return !strings.HasPrefix(text, "=") && !strings.ContainsFunc(text, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-./:+,=@", c)
	})
}

var hereDocument = lazy.Regexp(`<<[-~]?[ \t]*([^\s;&|<>()]+)`)

// EndsHereDocument reports whether a script has more lines that end a here-document
// than its template has. Even an inert word can make one, and the lines after it would run.
func EndsHereDocument(template, script string) bool {
	surplus := map[string]int{}
	for _, match := range hereDocument().FindAllStringSubmatch(template, -1) {
		surplus[strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(match[1])] = 0
	}
	count := func(text string, each int) {
		for line := range strings.Lines(text) {
			if _, ends := surplus[strings.TrimSpace(line)]; ends {
				surplus[strings.TrimSpace(line)] += each
			}
		}
	}
	count(script, 1)
	count(template, -1)
	for _, n := range surplus {
		if n > 0 {
			return true
		}
	}
	return false
}
