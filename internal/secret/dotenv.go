package secret

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/joho/godotenv"

	"akm/internal/diag"
	"akm/internal/lazy"
)

// Variable is one assignment in a dotenv file.
type Variable struct {
	Name, Value string
	Line        int
}

// The parser expands $NAME, and misreads an escape just before a closing quote,
// so those characters cross it as control characters that no file may hold.
const standIns = "\x00\x01\x02"

var (
	hide   = strings.NewReplacer(`$`, "\x00", `\\`, "\\\x01", `\"`, "\\\x02")
	reveal = strings.NewReplacer("\x00", `$`, "\x01", `\`, "\x02", `"`)

	assignment = lazy.Regexp(`^(?:export\s+)?([A-Za-z_][A-Za-z0-9_.]*)\s*=(\s+#)?\s*(["']?)`)
)

// ParseDotenv returns the variables of the dotenv file at path, in order. Of two
// with one name the later wins. Nothing is expanded. No fault quotes the file.
func ParseDotenv(path string, data []byte) ([]Variable, []diag.Diagnostic) {
	var (
		variables []Variable
		faults    []diag.Diagnostic
		position  = map[string]int{}
	)
	fault := func(line int, message, remedy string) {
		faults = append(faults, diag.Diagnostic{Path: path, Line: line, Column: 1, Code: "invalid-dotenv", Message: message, Remedy: remedy})
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if !utf8.ValidString(text) || strings.ContainsAny(text, standIns) {
		fault(1, "the file is not UTF-8 text", "Save it as UTF-8.")
		return nil, faults
	}
	lines := strings.Split(hide.Replace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)), "\n")
	for i := 0; i < len(lines); i++ {
		line, statement := i+1, strings.TrimLeft(lines[i], " \t")
		if strings.TrimSpace(statement) == "" || statement[0] == '#' {
			continue
		}
		head := assignment().FindStringSubmatch(statement)
		if head == nil {
			fault(line, "expected NAME=value", "Use letters, digits and _ in a name, quote a value that spans lines, and start a comment with #.")
			continue
		}
		name, onlyComment, quote := head[1], head[2] != "", head[3]
		switch {
		case onlyComment:
			statement = name + "="
		case quote != "" && !strings.Contains(statement[len(head[0]):], quote):
			more := slices.IndexFunc(lines[i+1:], func(l string) bool { return strings.Contains(l, quote) }) + 1
			statement = strings.Join(lines[i:i+more+1], "\n")
			i += more
		}
		parsed, err := godotenv.Unmarshal(statement + "\n")
		if err != nil || len(parsed) != 1 {
			fault(line, "the quotes around this value do not match", "Close the quote, and put nothing but a comment after it.")
			continue
		}
		variable := Variable{Name: name, Value: reveal.Replace(parsed[name]), Line: line}
		if at, seen := position[name]; seen {
			variables[at] = variable
			continue
		}
		position[name] = len(variables)
		variables = append(variables, variable)
	}
	return variables, faults
}

// Placeholder is a reference to a secret inside an env value.
type Placeholder struct {
	// Text is the reference as written, such as "${secret:lab-key}".
	Text string
	// Bundle is empty for the env asset's own bundle.
	Bundle string
	// Name is a path under secrets/. It may hold "..", which the caller must refuse.
	Name string
}

var placeholder = lazy.Regexp(`\$\{(?:secret:|(?:([A-Za-z0-9_.@-]+)//)?secrets/)([A-Za-z0-9_./-]+)\}`)

// Placeholders lists the distinct ${secret:NAME} and ${[bundle//]secrets/NAME}
// references in value, in order.
func Placeholders(value string) []Placeholder {
	var found []Placeholder
	for _, m := range placeholder().FindAllStringSubmatch(value, -1) {
		if p := (Placeholder{Text: m[0], Bundle: m[1], Name: m[2]}); !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

// Expand replaces each placeholder in value with what secrets holds for its
// text. What is put in is not expanded again.
func Expand(value string, secrets map[string]string) string {
	return placeholder().ReplaceAllStringFunc(value, func(text string) string { return secrets[text] })
}
