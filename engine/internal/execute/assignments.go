package execute

import (
	"fmt"
	"strings"

	"akm/internal/secret"
)

// An assignment is one entry of $GITHUB_OUTPUT or $GITHUB_ENV.
type assignment struct {
	name, value string
	line        int
}

// parseAssignments reads lines of "name=value", and "name<<END" with the lines up
// to "END". Whichever of "=" and "<<" comes first decides. A value's line ends are kept
// as they are, unless the entry's own line ends in CRLF, which then reads as LF.
//
// A fault names only its line, whose text could be part of a secret.
func parseAssignments(text string) (list []assignment, err error) {
	lines := strings.Split(text, "\n")
	bare := func(i int) string { return strings.TrimSuffix(lines[i], "\r") }
	for i := 0; i < len(lines); i++ {
		one := assignment{line: i + 1}
		if strings.TrimSpace(lines[i]) == "" {
			continue
		}
		name, value, assigns := strings.Cut(bare(i), "=")
		if strings.Contains(name, "<<") {
			var end string
			name, end, _ = strings.Cut(bare(i), "<<")
			for i++; i < len(lines) && bare(i) != end; {
				i++
			}
			if i == len(lines) || end == "" {
				return nil, fmt.Errorf("line %d: no later line is just the delimiter that ends this value; the value's last line needs its newline", one.line)
			}
			value, assigns = strings.Join(lines[one.line:i], "\n"), true
			if strings.HasSuffix(lines[one.line-1], "\r") {
				value = strings.ReplaceAll(strings.TrimSuffix(value, "\r"), "\r\n", "\n")
			}
		}
		if !assigns || name == "" {
			return nil, fmt.Errorf("line %d: it is not name=value; write a value of several lines as name<<END, then its lines, then END", one.line)
		}
		one.name, one.value = name, value
		list = append(list, one)
	}
	return list, nil
}

// straySecret returns the first line at which text has a secret that is not within one
// of the values in list, or zero. A secret such as "USER=ada\nPASSWORD=x" reads as
// assignments, in none of which it could be found and masked.
func straySecret(text string, list []assignment, secrets secret.Set) int {
	masked, _ := parseAssignments(secrets.Scrub(text)) // A fault leaves none, and so none that is alike.
	for i, one := range list {
		if i == len(masked) || masked[i].name != one.name || masked[i].value != secrets.Scrub(one.value) {
			return one.line
		}
	}
	return 0
}
