package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/assets/internal/frontmatter"
	"akm/internal/lazy"
)

// document is a task being rewritten. Its nodes are moved, not copied, so that
// values keep their spelling and comments stay with their keys.
type document struct {
	file *yaml.Node
	root *yaml.Node
	// comments are those of the original, none of which may be lost.
	comments []string
}

// member is a key of a mapping, with its value.
type member struct{ key, value *yaml.Node }

// open takes text that is known to be one YAML mapping.
func open(text string) (*document, error) {
	d := &document{file: &yaml.Node{}}
	if err := yaml.Unmarshal([]byte(text), d.file); err != nil {
		return nil, err
	}
	d.root = d.file.Content[0]
	d.comments = commentsUnder(d.file)
	lines := strings.Split(text, "\n")
	// The library drops a few comments as it reads, and all blank lines.
	for _, line := range lines {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") && !inScalar(d.root, line) {
			d.comments = append(d.comments, line)
		}
	}
	for i, m := range members(d.root) {
		above := m.key.Line - 2 - len(commentLines(m.key.HeadComment))
		if i > 0 && above >= 0 && lines[above] == "" && d.root.Style == 0 {
			m.key.HeadComment = "\n" + m.key.HeadComment
		}
	}
	return d, nil
}

// inScalar reports whether a line that starts with "#" may be part of a text.
func inScalar(root *yaml.Node, line string) (found bool) {
	frontmatter.Walk(root, func(n *yaml.Node) { found = found || strings.Contains(n.Value, line) })
	return found
}

func commentLines(comments ...string) []string {
	return strings.FieldsFunc(strings.Join(comments, "\n"), func(r rune) bool { return r == '\n' })
}

func commentsUnder(nodes ...*yaml.Node) (lines []string) {
	for _, node := range nodes {
		frontmatter.Walk(node, func(n *yaml.Node) {
			lines = append(lines, commentLines(n.HeadComment, n.LineComment, n.FootComment)...)
		})
	}
	return lines
}

func members(n *yaml.Node) (list []member) {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		list = append(list, member{n.Content[i], n.Content[i+1]})
	}
	return list
}

// find returns the zero member if there is no such key.
func find(n *yaml.Node, key string) member {
	for _, m := range members(n) {
		if m.key.Value == key {
			return m
		}
	}
	return member{}
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func mapping(list ...member) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, m := range list {
		n.Content = append(n.Content, m.key, m.value)
	}
	return n
}

func (m member) named(key string) member {
	m.key.Value = key
	return m
}

// rewrite puts in each member's place those that change returns for it. The
// comments of what is left out go above the key that follows.
func rewrite(n *yaml.Node, change func(member) []member) {
	var kept []member
	var orphans []string
	for _, m := range members(n) {
		had := commentsUnder(m.key, m.value)
		blank := strings.HasPrefix(m.key.HeadComment, "\n")
		replacements := change(m)
		has := set(commentsUnder(mapping(replacements...)))
		orphans = append(orphans, slices.DeleteFunc(had, func(line string) bool { return has[line] })...)
		if len(replacements) > 0 {
			first := replacements[0].key
			blank = blank || strings.HasPrefix(first.HeadComment, "\n")
			first.HeadComment = strings.Join(append(orphans, commentLines(first.HeadComment)...), "\n")
			if orphans = nil; blank {
				first.HeadComment = "\n" + first.HeadComment
			}
		}
		kept = append(kept, replacements...)
	}
	if len(kept) > 0 {
		last := kept[len(kept)-1].key
		last.FootComment = strings.Join(append(commentLines(last.FootComment), orphans...), "\n")
	}
	n.Content, n.Style = mapping(kept...).Content, 0
}

func set(lines []string) map[string]bool {
	has := map[string]bool{}
	for _, line := range lines {
		has[strings.TrimSpace(line)] = true
	}
	return has
}

// text returns the document as YAML, having checked that it reads back as the same values.
func (d *document) text() (string, error) {
	frontmatter.Walk(d.root, restyle)
	written, err := encode(d.file)
	if err != nil {
		return "", err
	}
	var back yaml.Node
	if err := yaml.Unmarshal([]byte(written), &back); err != nil {
		return "", err
	}
	if !sameValues(d.root, back.Content[0]) {
		return "", errors.New("a value would change in the rewriting")
	}
	has := set(append(commentsUnder(&back), strings.Split(written, "\n")...))
	var b strings.Builder
	b.WriteString(written)
	for _, line := range d.comments {
		if line = strings.TrimSpace(line); !has[line] && !strings.Contains(written, line+"\n") {
			has[line] = true
			b.WriteString(line + "\n")
		}
	}
	return b.String(), nil
}

// restyle steers the library's writer away from forms that it gets wrong.
func restyle(n *yaml.Node) {
	switch {
	case n.Kind != yaml.ScalarNode:
	case n.Tag == "!!null" && n.Value == "":
		n.Value = "null"
	case (n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Value, "\n")) && strings.TrimLeft(n.Value, " \t\n") != n.Value, strings.HasSuffix(n.Value, "\n\n"):
		n.Style = yaml.DoubleQuotedStyle
	case n.Style == yaml.FoldedStyle && strings.Contains(n.Value, "\n"):
		n.Style = yaml.LiteralStyle
	}
}

// The library escapes emoji, and so turns a block of prose into one quoted line.
// They pass through it as their numbers, between private-use characters.
var (
	emoji  = lazy.Regexp(`[\x{10000}-\x{10FFFF}\x{E000}]`)
	masked = lazy.Regexp(`\x{E000}\d+\x{E001}`)
)

func mask(text string) string {
	return emoji().ReplaceAllStringFunc(text, func(s string) string { return fmt.Sprintf("\uE000%d\uE001", []rune(s)[0]) })
}

func unmask(text string) string {
	return masked().ReplaceAllStringFunc(text, func(s string) string {
		number, _ := strconv.ParseInt(strings.Trim(s, "\uE000\uE001"), 10, 32) // The pattern matched digits.
		return string(rune(number))
	})
}

func encode(n *yaml.Node) (string, error) {
	frontmatter.Walk(n, func(n *yaml.Node) { n.Value = mask(n.Value) })
	defer frontmatter.Walk(n, func(n *yaml.Node) { n.Value = unmask(n.Value) })
	var b bytes.Buffer
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(n), encoder.Close())
	return unmask(b.String()), err
}

func sameValues(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() && slices.EqualFunc(a.Content, b.Content, sameValues)
}
