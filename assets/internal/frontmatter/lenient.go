package frontmatter

import (
	"strings"

	"gopkg.in/yaml.v3"

	"akm/internal/diag"
	"akm/internal/lazy"
)

var (
	keyLine   = lazy.Regexp(`^["']?([A-Za-z_][\w.-]*)["']?[ \t]*:`)
	toolsLine = lazy.Regexp(`^[\s\p{Zs}{]+["']?((dis)?allowed-?[tT]ools|tools|permission(s|Mode)?)["']?[ \t]*:`)
)

// chunk is an unindented key and the lines up to the next one. Text before the
// first key has no key.
type chunk struct {
	key     string
	line    int
	text    string
	valueAt int
}

func (c chunk) value() string {
	return strings.TrimSpace(strings.ReplaceAll(c.text[c.valueAt:], "\r\n", "\n"))
}

func chunks(parts Parts) []chunk {
	list := []chunk{{line: parts.HeadLine}}
	number, start, offset := parts.HeadLine, 0, 0
	for line := range strings.Lines(parts.Head) {
		if match := keyLine().FindStringSubmatch(line); match != nil {
			list = append(list, chunk{key: match[1], line: number, valueAt: len(match[0])})
			start = offset
		}
		number++
		offset += len(line)
		list[len(list)-1].text = parts.Head[start:offset]
	}
	return list
}

// readByKey parses each key's lines by themselves, so that one bad value costs
// no other key its meaning.
func readByKey(parts Parts, report *diag.File) []Field {
	var fields []Field
	for _, c := range chunks(parts) {
		field := Field{Key: c.key, Line: c.line, Raw: c.value()}
		root, err := parse(c.text, c.line)
		if c.key != "" && err == nil && root != nil && root.Kind == yaml.MappingNode && len(root.Content) == 2 {
			field.Value = root.Content[1]
		} else {
			refuseSwallowedTools(c, report)
		}
		if c.key != "" {
			fields = append(fields, field)
		}
	}
	return fields
}

// refuseSwallowedTools keeps a limit on tools from being read as part of some
// other key's text.
func refuseSwallowedTools(c chunk, report *diag.File) {
	number := c.line
	for line := range strings.Lines(c.text) {
		if toolsLine().MatchString(line) {
			report.Add(number, 1, "unreadable-tools", "these tools would be lost, because the frontmatter around them is not valid YAML",
				"Start the key at the beginning of its line, or correct the YAML.")
		}
		number++
	}
}
