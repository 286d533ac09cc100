package render

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/internal/jsondoc"
	"akm/internal/lazy"
)

// Document is a result or an error.
type Document struct {
	Title string
	Root  *jsondoc.Node
	// List is the key of the array that a listing consists of, or empty.
	List string
	// Later has the nodes that only stand for a value, each with what writes its compact JSON.
	Later map[*jsondoc.Node]func(io.Writer) error
}

// As returns the document in one of json, jsonl, yaml, text, md and html.
func (d Document) As(format string) ([]byte, error) {
	switch format {
	case "json":
		return d.Root.Indented(), nil
	case "jsonl":
		return d.lines(), nil
	case "yaml":
		return d.yaml()
	case "text":
		return d.text(), nil
	case "md":
		return d.markdown(), nil
	case "html":
		return d.html()
	default:
		return nil, fmt.Errorf("unknown format %q", format)
	}
}

// lines gives a listing one line per item, and anything else one line.
func (d Document) lines() []byte {
	items := []*jsondoc.Node{d.Root}
	if list := d.Root.Get(d.List); d.List != "" && list != nil {
		items = list.Children
	}
	var b bytes.Buffer
	for _, item := range items {
		b.Write(item.JSON())
		b.WriteByte('\n')
	}
	return b.Bytes()
}

func (d Document) text() []byte {
	var b bytes.Buffer
	for _, leaf := range flatten(nil, "", d.Root) {
		if leaf.path == "" {
			b.WriteString(leaf.value + "\n")
			continue
		}
		// A value of several lines is quoted, so that it cannot pass for more keys.
		if strings.ContainsAny(leaf.value, "\r\n") {
			leaf.value = strconv.Quote(leaf.value)
		}
		b.WriteString(leaf.path + "=" + leaf.value + "\n")
	}
	return b.Bytes()
}

type leaf struct{ path, value string }

// flatten appends the scalars and empty containers under n, by dotted path.
func flatten(leaves []leaf, path string, n *jsondoc.Node) []leaf {
	if len(n.Children) == 0 {
		return append(leaves, leaf{path, plain(n)})
	}
	if path != "" {
		path += "."
	}
	for i, child := range n.Children {
		key := child.Key
		if n.Kind == jsondoc.Array {
			key = strconv.Itoa(i)
		}
		leaves = flatten(leaves, path+key, child)
	}
	return leaves
}

func plain(n *jsondoc.Node) string {
	if n.Kind == jsondoc.String {
		return n.Text
	}
	return string(n.JSON())
}

func (d Document) yaml() ([]byte, error) {
	var b bytes.Buffer
	enc := yaml.NewEncoder(&b)
	enc.SetIndent(2)
	if err := enc.Encode(yamlNode(d.Root)); err != nil {
		return nil, err
	}
	err := enc.Close()
	return b.Bytes(), err
}

// oldYAMLScalar matches the strings that a YAML 1.1 reader takes for a boolean or a base-60 number.
var oldYAMLScalar = lazy.Regexp(`^(?i:y|n|yes|no|on|off|[-+]?\d[\d_]*(:[0-5]?\d)+(\.\d*)?)$`)

func yamlString(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if oldYAMLScalar().MatchString(s) || s == "<<" || strings.TrimLeft(s, " \t\n") != s {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func yamlNode(n *jsondoc.Node) *yaml.Node {
	switch n.Kind {
	case jsondoc.String:
		return yamlString(n.Text)
	case jsondoc.Object:
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for _, member := range n.Children {
			mapping.Content = append(mapping.Content, yamlString(member.Key), yamlNode(member))
		}
		return mapping
	case jsondoc.Array:
		sequence := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range n.Children {
			sequence.Content = append(sequence.Content, yamlNode(item))
		}
		return sequence
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: plain(n)}
	}
}
