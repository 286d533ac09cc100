package frontmatter

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/internal/diag"
	"akm/internal/lazy"
)

const maxHeadBytes = 256 << 10

// Field is one top-level key.
type Field struct {
	Key  string
	Line int
	// Value has lines that count from the top of the file. It is nil if the
	// value is not YAML.
	Value *yaml.Node
	// Raw is the value as written, trimmed. Only a lenient read sets it.
	Raw string
}

// Read returns the fields in order, repeats included, and adds each fault to
// report. If lenient, a head that is not YAML is read key by key, as Claude
// Code and OpenCode do.
func Read(parts Parts, lenient bool, report *diag.File) []Field {
	switch {
	case parts.Unterminated:
		report.Add(parts.HeadLine-1, 1, "unterminated-frontmatter", "the frontmatter is never closed",
			`End it with a line of "---", and save the file with LF or CRLF line endings.`)
		return nil
	case len(parts.Head) > maxHeadBytes:
		report.Add(parts.HeadLine-1, 1, "frontmatter-size-limit", "the frontmatter is larger than 256 KiB", "Move text into the body.")
		return nil
	}
	if refuseHardSpaces(parts, lenient, report) {
		return nil
	}
	root, err := parse(parts.Head, parts.HeadLine)
	switch {
	case err != nil && lenient:
		return readByKey(parts, report)
	case err != nil:
		line, problem := explain(err)
		report.Add(parts.HeadLine+line-1, 1, "invalid-yaml", "the frontmatter is not valid YAML: "+problem,
			`Quote a value that holds ": " or starts with a bracket. For Claude or OpenCode files, set the bundle's adapter.`)
		return nil
	case root == nil:
		return nil
	case root.Kind != yaml.MappingNode:
		report.Add(root.Line, root.Column, "frontmatter-not-a-mapping", "the frontmatter is not a mapping", `Write it as "key: value" lines.`)
		return nil
	}
	fields := Fields(root)
	if lenient {
		raw := map[int]string{}
		for _, c := range chunks(parts) {
			raw[c.line] = c.value()
		}
		for i := range fields {
			fields[i].Raw = raw[fields[i].Line]
		}
	}
	return fields
}

var (
	hardIndent    = lazy.Regexp(`^[ \t]*\x{A0}[\s\x{A0}]*[\w-]+:`)
	hardSeparator = lazy.Regexp(`^\s*[\w-]+:\x{A0}`)
)

// refuseHardSpaces reports the non-breaking spaces that text pasted from a page
// has around its keys. YAML takes them for letters, and the key would be lost.
// Reading key by key copes with one after the colon.
func refuseHardSpaces(parts Parts, lenient bool, report *diag.File) (found bool) {
	number := parts.HeadLine
	for line := range strings.Lines(parts.Head) {
		if hardIndent().MatchString(line) || !lenient && hardSeparator().MatchString(line) {
			report.Add(number, 1, "non-breaking-space", "this key has a non-breaking space (U+00A0) beside it", "Replace it with an ordinary space.")
			found = true
		}
		number++
	}
	return found
}

// Fields returns the entries of a mapping.
func Fields(mapping *yaml.Node) []Field {
	var fields []Field
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		fields = append(fields, Field{Key: key.Value, Line: key.Line, Value: mapping.Content[i+1]})
	}
	return fields
}

// Walk visits a node and all that it holds. It does not follow aliases.
func Walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		Walk(child, visit)
	}
}

// parse returns the one node in text, which starts at the given line of its
// file, or nil if there is none.
func parse(text string, line int) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The decoder stops at the end of a document, and would drop what follows.
	if err := decoder.Decode(new(yaml.Node)); err == nil {
		return nil, errors.New("it holds a second document")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	Walk(&document, func(n *yaml.Node) { n.Line += line - 1 })
	return document.Content[0], nil
}

var yamlError = lazy.Regexp(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func explain(err error) (line int, problem string) {
	match := yamlError().FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1]) // The parser gives no number for the first line.
	return max(line, 1), match[2]
}
