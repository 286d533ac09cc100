package mcp

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"akm/internal/jsondoc"
)

const (
	// maxResult bounds a result, in bytes, since all of it goes into a model's context.
	maxResult = 48 << 10
	// minText leaves ids, refs and summaries whole, and minMembers akm's own objects.
	minText, minMembers = 250, 40
	// maxNamed bounds the places that a result names as shortened.
	maxNamed = 10
)

// shorten returns an object as JSON of at most limit bytes. What is longest is
// cut first, and a member "shortened" says where.
func shorten(root *jsondoc.Node, limit int) json.RawMessage {
	data := root.JSON()
	for text := limit; len(data) > limit; text = text * 2 / 3 {
		c := cutter{text: max(text, minText), items: text / 16, room: limit}
		short := c.cut(root, "")
		if c.room >= 0 || c.items == 0 {
			if c.items == 0 {
				short.Children, c.places = nil, []string{"all of it"}
			}
			note := fmt.Sprintf("This is cut to fit: %s. Ask for one step, or run the akm command with --output and read the file.", strings.Join(c.places, "; "))
			short.Put("shortened", &jsondoc.Node{Kind: jsondoc.String, Text: note})
			if data = short.JSON(); c.items == 0 {
				break
			}
		}
	}
	return data
}

// cutter copies a document, with no text and no list longer than it allows.
type cutter struct {
	text, items int
	// room falls below zero, which ends the copying, once the copy cannot fit.
	room   int
	places []string
}

func (c *cutter) cut(n *jsondoc.Node, path string) *jsondoc.Node {
	short, keep := &jsondoc.Node{Kind: n.Kind, Key: n.Key, Text: n.Text}, c.items
	if n.Is(jsondoc.Object) {
		keep = max(keep, minMembers)
	}
	if n.Is(jsondoc.String) && len(n.Text) > c.text {
		short.Text = ends(n.Text, c.text)
		c.note("%.80s, of %d bytes", path, len(n.Text))
	} else if len(n.Children) > keep {
		c.note("%.80s, to its first %d of %d", path, keep, len(n.Children))
	}
	c.room -= len(short.Key) + len(short.Text) + 1
	for i, child := range n.Children[:min(len(n.Children), keep)] {
		if c.room < 0 {
			break
		}
		name := child.Key
		if n.Is(jsondoc.Array) {
			name = strconv.Itoa(i)
		}
		short.Children = append(short.Children, c.cut(child, strings.TrimPrefix(path+"."+name, ".")))
	}
	return short
}

func (c *cutter) note(format string, args ...any) {
	if len(c.places) < maxNamed {
		c.places = append(c.places, fmt.Sprintf(format, args...))
	} else if len(c.places) == maxNamed {
		c.places = append(c.places, "and more")
	}
}

// ends keeps the beginning and the end of a text, which has its conclusion or its error.
func ends(text string, size int) string {
	from, to := size/2, len(text)-size/2
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	for to < len(text) && !utf8.RuneStart(text[to]) {
		to++
	}
	return fmt.Sprintf("%s… [%d bytes left out] …%s", text[:from], to-from, text[to:])
}
