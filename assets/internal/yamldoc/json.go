package yamldoc

import (
	"encoding/json"
	"strconv"
	"strings"

	"akm/ir"
)

// JSON returns n as compact JSON with sorted keys, or nil if n is absent or
// holds a fault.
func (n *Node) JSON() json.RawMessage {
	if n == nil {
		return nil
	}
	sound := true
	data, err := ir.Encode(n.tree(&sound))
	if !sound || err != nil {
		return nil
	}
	return data
}

// exact returns a finite Number as JSON, with every digit.
func (n *Node) exact() (string, bool) {
	if _, finite := n.Float(); !finite {
		return "", false
	}
	if strings.HasPrefix(n.Value, "0x") || strings.HasPrefix(n.Value, "0o") {
		whole, _ := strconv.ParseInt(n.Value, 0, 64) // Float has read it.
		return strconv.FormatInt(whole, 10), true
	}
	number, ok := ir.Number(n.Value)
	if !ok {
		n.Must("a finite number", "Write an ordinary number, or put text in quotes.")
	}
	return number, ok
}

func (n *Node) tree(sound *bool) any {
	switch n.Kind {
	case Invalid:
		*sound = false
	case Null:
	case Bool:
		return n.Bool()
	case String:
		return n.Value
	case Number:
		number, ok := n.exact()
		*sound = *sound && ok
		return json.Number(number)
	case List:
		list := make([]any, len(n.Children))
		for i, item := range n.Children {
			list[i] = item.tree(sound)
		}
		return list
	case Map:
		object := make(map[string]any, len(n.Children))
		for _, member := range n.Children {
			object[member.Key.Value] = member.tree(sound)
		}
		return object
	}
	return nil
}
