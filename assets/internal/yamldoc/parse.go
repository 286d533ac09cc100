package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"akm/internal/diag"
	"akm/internal/lazy"
)

// The limits on any source.
const (
	MaxBytes = 16 << 20
	MaxNodes = 1_000_000
	maxDepth = 64
	maxLines = 1_000_000
	// maxFaults keeps the report on a generated file smaller than the file.
	maxFaults = 1000
)

// Source is the text of one file, and the faults found in it so far.
type Source struct {
	*diag.File
	// Text has no byte-order mark, and its lines end in "\n".
	Text string
	// Anchors lets the file have anchors and aliases.
	Anchors bool
	lines   []string
}

// NewSource prepares a file's bytes for reading. If they are too many or are
// not text, the Source has that one fault and ok is false.
func NewSource(path string, data []byte) (s *Source, ok bool) {
	s = &Source{File: diag.NewFile(path, "")}
	if len(data) > MaxBytes {
		s.Add(1, 1, "source-limit", "the file is larger than 16 MiB", "Move long texts into commands or scripts.")
		return s, false
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	line := 0
	for l := range strings.Lines(text) {
		if line++; line > maxLines {
			s.Add(line, 1, "source-limit", "the file has more than 1,000,000 lines", "Move long texts into commands or scripts.")
			return s, false
		}
		if !utf8.ValidString(l) || strings.ContainsAny(l, "\x00\r") {
			s.Add(line, 1, "invalid-encoding", "the file is not UTF-8 text with LF or CRLF line ends", "Save it as UTF-8.")
			return s, false
		}
	}
	return &Source{File: diag.NewFile(path, text), Text: text}, true
}

// Add records a fault, unless there are too many already.
func (s *Source) Add(line, column int, code, message, remedy string) {
	switch n := len(s.Faults); {
	case n < maxFaults:
		s.File.Add(line, column, code, message, remedy)
	case n == maxFaults:
		s.File.Add(line, column, "too-many-faults", "there are more faults than the 1000 shown, and one is here", "Correct the others, and check again.")
	}
}

// Parse reads the first size bytes of the text as one YAML document. It returns
// nil, after recording why, if there is no tree to go on with. An empty
// document is an empty Map, so that its faults are the keys that it lacks.
func (s *Source) Parse(size int) *Node {
	text := s.Text[:size]
	// The library builds the whole tree before it can be counted. The margin is
	// for indicators that are only text.
	if roughNodes(text) > 2*MaxNodes {
		s.tooManyNodes(1)
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	switch err := decoder.Decode(&first); {
	case errors.Is(err, io.EOF):
		return &Node{Kind: Map, Line: 1, Column: 1, source: s}
	case err != nil:
		s.syntax(text, err)
		return nil
	}
	switch err := decoder.Decode(&second); {
	case errors.Is(err, io.EOF):
	case err != nil:
		s.syntax(text, err)
	case second.Content[0].Kind != yaml.ScalarNode || second.Content[0].Value != "":
		s.Add(second.Line, 1, "yaml-multiple-documents", "a second YAML document starts here", "Keep one document in each file.")
	}
	if s.Anchors && writtenOut(first.Content[0], map[*yaml.Node]int{}) > MaxNodes {
		s.tooManyNodes(1)
		return nil
	}
	b := builder{source: s, bangs: loneBangs(text), anchored: map[*yaml.Node]anchor{}, copied: len(text)}
	root := b.node(first.Content[0], 1)
	if b.copied > MaxBytes {
		s.Add(b.last.Line, 1, "source-limit", "with its aliases written out, the file is larger than 16 MiB", "Move long texts into commands or scripts.")
		return nil
	} else if b.count > MaxNodes {
		s.tooManyNodes(b.last.Line)
		return nil
	}
	if root.Kind == Null {
		root.Kind = Map
	}
	b.last.endLine = strings.Count(text, "\n") + 1
	return root
}

// roughNodes counts the indicators, one of which precedes every node but a key.
// A comma between braces counts twice, as a key there needs no colon to have a value.
func roughNodes(text string) (count int) {
	for _, indicator := range []string{",", ":", "[", "{", "- ", "-\n", "? ", "?\n"} {
		count += strings.Count(text, indicator)
	}
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth > 0:
			count++
		}
	}
	return count
}

func (s *Source) tooManyNodes(line int) {
	s.Add(line, 1, "yaml-node-limit", "the file has more than 1,000,000 YAML nodes", "Keep bulk data in a file of its own, and read it in a step.")
}

func (s *Source) tooDeep(line, column int) {
	s.Add(line, column, "yaml-depth-limit", fmt.Sprintf("YAML is nested more than %d levels deep", maxDepth), "Flatten it.")
}

// line returns the text of a line, counting from 1.
func (s *Source) line(n int) string {
	if s.lines == nil {
		s.lines = strings.Split(s.Text, "\n")
	}
	if n < 1 || n > len(s.lines) {
		return ""
	}
	return s.lines[n-1]
}

const aliasRemedy = `Write the value out in full, or put quotes around text that starts with "*".`

// builder converts the library's tree.
type builder struct {
	source *Source
	count  int
	last   *Node
	// anchored has the nodes that an alias can stand for, and copied the size of the text with the aliases so far written out.
	anchored map[*yaml.Node]anchor
	copied   int
	// bangs has the line and column of each "!" that a space follows.
	bangs map[[2]int]bool
}

const tagRemedy = `Put double quotes around text that starts with "!", as in if: "!cancelled()".`

// loneBangs finds where a value may start with the empty tag. The library drops
// that tag without a trace, and so would read "! ready" as "ready".
func loneBangs(text string) map[[2]int]bool {
	if !strings.Contains(text, "! ") && !strings.Contains(text, "!\t") {
		return nil
	}
	found, line, column := map[[2]int]bool{}, 1, 0
	for i, c := range text {
		if column++; c == '\n' {
			line, column = line+1, 0
		} else if strings.HasPrefix(text[i:], "! ") || strings.HasPrefix(text[i:], "!\t") {
			found[[2]int{line, column}] = true
		}
	}
	return found
}

func (b *builder) node(y *yaml.Node, depth int) *Node {
	n := &Node{Line: y.Line, Column: y.Column, source: b.source}
	if b.count++; b.count > MaxNodes || b.copied > MaxBytes {
		return n
	}
	if b.last != nil {
		b.last.endLine = y.Line
	}
	b.last = n
	if y.Anchor != "" && b.source.Anchors {
		defer func() { b.anchored[y] = measure(n) }()
	} else if y.Anchor != "" {
		n.Fault("yaml-anchor", "YAML anchors are not allowed", `Remove it, or put quotes around text that starts with "&".`)
	}
	tagged := y.Style&yaml.TaggedStyle != 0
	switch {
	case tagged && y.Tag != "!!str":
		n.Fault("yaml-custom-tag", fmt.Sprintf("YAML reads %.40q as a tag, and tags are not allowed", y.Tag), tagRemedy)
	case y.Kind == yaml.ScalarNode && b.bangs[[2]int{y.Line, y.Column}]:
		n.Fault("yaml-custom-tag", `YAML reads this "!" as a tag, and would drop it`, tagRemedy)
	case depth > maxDepth:
		b.source.tooDeep(y.Line, y.Column)
	case y.Kind == yaml.AliasNode && b.source.Anchors:
		b.alias(n, y, depth)
	case y.Kind == yaml.AliasNode:
		n.Fault("yaml-alias", "YAML aliases are not allowed", aliasRemedy)
	case y.Kind == yaml.SequenceNode:
		n.Kind, n.Children = List, make([]*Node, len(y.Content))
		for i, item := range y.Content {
			n.Children[i] = b.node(item, depth+1)
			n.Children[i].parent = n
		}
	case y.Kind == yaml.MappingNode:
		b.mapping(n, y, depth)
	case y.Style == 0:
		n.Kind, n.Value = resolve(y.Value), y.Value
	default:
		n.Kind, n.Value = String, y.Value
	}
	return n
}

func (b *builder) mapping(n *Node, y *yaml.Node, depth int) {
	n.Kind = Map
	seen := make(map[string]int, len(y.Content)/2)
	for i := 0; i < len(y.Content); i += 2 {
		key, value := b.node(y.Content[i], depth+1), b.node(y.Content[i+1], depth+1)
		first, repeated := seen[key.Value]
		switch {
		case key.Kind == Invalid:
		case key.Kind == List || key.Kind == Map:
			key.Fault("invalid-yaml", "a key must be plain text", `Put quotes around a value that starts with "{" or "[".`)
		case y.Content[i].Tag == "!!merge":
			key.Fault("yaml-merge-key", "YAML merge keys are not allowed", "Write the keys out in full.")
		case repeated:
			key.Fault("duplicate-key", fmt.Sprintf("key %.64q is already set on line %d", key.Value, first), "Keep one of the two.")
		default:
			seen[key.Value] = key.Line
			value.Key, value.parent = key, n
			n.Children = append(n.Children, value)
		}
	}
}

var number = lazy.Regexp(`^(?:0o[0-7]+|0x[0-9a-fA-F]+|[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$`)

// resolve types a plain scalar by the core schema of YAML 1.2, in which "on",
// "no", "1_000" and dates are strings. The library follows 1.1 for some of them.
func resolve(plain string) Kind {
	switch plain {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	}
	if plain[0] <= '9' && number().MatchString(plain) {
		return Number
	}
	return String
}
