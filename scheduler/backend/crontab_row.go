package backend

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"akm/internal/cron"
	"akm/internal/lazy"
)

// maxRow is under the 1,000 bytes past which the Vixie family of crons refuses or cuts a command.
const maxRow = 990

var (
	scriptName = lazy.Regexp(`akm-row-[0-9a-f]{16}\.sh`)
	plainWord  = lazy.Regexp(`^[A-Za-z0-9_./:,+@-]+$`)
)

// A script is named after its text, so that a change to it is a change to its row.
func (c crontab) scriptPath(script string) string {
	sum := sha256.Sum256([]byte(script))
	return filepath.Join(c.scripts, fmt.Sprintf("akm-row-%x.sh", sum[:8]))
}

func (c crontab) Render(row Row) (Entry, error) {
	if err := checkRow(c, row); err != nil {
		return Entry{}, err
	}
	e := Entry{ID: row.ID, Origin: row.Origin, log: row.Log}
	times := cronFields(row.Schedule)
	line := times + " " + shellCommand(row, quoteForCron)
	if !fitsInRow(line) {
		e.script = shellCommand(row, quoteForShell) + "\n"
		line = times + " /bin/sh " + quoteForCron(c.scriptPath(e.script))
	}
	if !fitsInRow(line) {
		return Entry{}, errors.New("the state directory's name is too long for a crontab row, or has a line break")
	}
	e.Text = "# " + marker(row.ID, row.Origin) + "\n" + line + "\n" + endMarker(row.ID) + "\n"
	return e, nil
}

func fitsInRow(line string) bool { return len(line) <= maxRow && !strings.ContainsAny(line, "\r\n") }

func shellCommand(row Row, quote func(string) string) string {
	var words []string
	for _, pair := range row.Env {
		name, value, _ := strings.Cut(pair, "=")
		words = append(words, name+"="+quote(value))
	}
	for _, word := range slices.Concat([]string{row.Program}, row.Args) {
		words = append(words, quote(word))
	}
	return strings.Join(words, " ") + " >" + quote(row.Log) + " 2>&1"
}

func quoteForShell(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}

// Cron ends a command at a bare "%". Some crons drop the backslash of "\%" and
// some leave it to the shell, so it stands outside the quotes, where both give
// "%". Some also read "\\" as "\", so no backslash is next to another.
var cronEscapes = strings.NewReplacer("%", `'\%'`, `\`, `\''`)

func quoteForCron(word string) string { return cronEscapes.Replace(quoteForShell(word)) }

// cronFields spells a schedule in numbers, which every cron reads alike. Names
// in ranges, and a day field such as "*/2", are read differently by some.
func cronFields(s *cron.Schedule) string {
	return strings.Join([]string{
		cronField(s.Minutes, 60), cronField(s.Hours, 24), cronField(s.Days, 0), cronField(s.Months, 0), cronField(s.Weekdays, 0),
	}, " ")
}

// cronField writes "*/n" only for a field whose size is given.
func cronField(values []int, size int) string {
	if values == nil {
		return "*"
	}
	if size > 0 && len(values) > 1 && slices.Equal(values, multiples(values[1], size)) && values[1] > 1 {
		return "*/" + strconv.Itoa(values[1])
	}
	var spans []string
	for i := 0; i < len(values); i++ {
		first := values[i]
		for i+1 < len(values) && values[i+1] == values[i]+1 {
			i++
		}
		span := strconv.Itoa(first)
		if values[i] > first {
			span += "-" + strconv.Itoa(values[i])
		}
		spans = append(spans, span)
	}
	return strings.Join(spans, ",")
}

func multiples(step, below int) []int {
	var values []int
	for v := 0; v < below; v += step {
		values = append(values, v)
	}
	return values
}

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
