package render

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"akm/internal/jsondoc"
)

// Write writes the document in a format. For json and jsonl it does not hold what d.Later writes.
func (d Document) Write(w io.Writer, format string) error {
	if len(d.Later) > 0 && (format == "json" || format == "jsonl" && d.List == "") {
		compact := w
		if format == "json" {
			compact = &indenter{to: w}
		}
		if err := d.write(compact, d.Root); err != nil {
			return err
		}
		_, err := io.WriteString(w, "\n")
		return err
	}
	for node, write := range d.Later {
		var b bytes.Buffer
		if err := write(&b); err != nil {
			return err
		}
		value, faults := jsondoc.Parse("result", b.Bytes())
		if value == nil {
			return fmt.Errorf("encoding the result: %s", faults[0].Message)
		}
		value.Key = node.Key
		*node = *value
	}
	data, err := d.As(format)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// write writes a node as compact JSON.
func (d Document) write(w io.Writer, n *jsondoc.Node) error {
	if later := d.Later[n]; later != nil {
		return later(w)
	} else if len(n.Children) == 0 {
		_, err := w.Write(n.JSON())
		return err
	}
	before, end := []byte("["), "]"
	if n.Is(jsondoc.Object) {
		before, end = []byte("{"), "}"
	}
	for _, child := range n.Children {
		if n.Is(jsondoc.Object) {
			before = append(append(before, (&jsondoc.Node{Kind: jsondoc.String, Text: child.Key}).JSON()...), ':')
		}
		if _, err := w.Write(before); err != nil {
			return err
		}
		if err := d.write(w, child); err != nil {
			return err
		}
		before = []byte(",")
	}
	_, err := io.WriteString(w, end)
	return err
}

// indenter is json.Indent for compact JSON that comes in pieces.
type indenter struct {
	to    io.Writer
	out   []byte
	depth int
	// opened means that the last byte began a list or an object, which may be empty.
	quoted, escaped, opened bool
}

func (in *indenter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, 32<<10) {
		in.out = in.out[:0]
		for _, c := range chunk {
			in.add(c)
		}
		if _, err := in.to.Write(in.out); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (in *indenter) add(c byte) {
	if in.quoted {
		in.quoted, in.escaped = in.escaped || c != '"', !in.escaped && c == '\\'
		in.out = append(in.out, c)
		return
	}
	closes := c == '}' || c == ']'
	if closes {
		in.depth--
	}
	if in.opened != closes {
		in.newLine()
	}
	in.out, in.opened, in.quoted = append(in.out, c), c == '{' || c == '[', c == '"'
	switch {
	case in.opened:
		in.depth++
	case c == ',':
		in.newLine()
	case c == ':':
		in.out = append(in.out, ' ')
	}
}

func (in *indenter) newLine() {
	in.out = append(append(in.out, '\n'), strings.Repeat("  ", in.depth)...)
}
