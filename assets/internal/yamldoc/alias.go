package yamldoc

import "gopkg.in/yaml.v3"

// An anchor is a node that aliases stand for, and what a copy of it costs.
type anchor struct {
	node         *Node
	bytes, depth int
}

func measure(n *Node) anchor {
	a := anchor{node: n, bytes: len(n.Value), depth: 1}
	for _, child := range n.Children {
		inner := measure(child)
		a.bytes, a.depth = a.bytes+inner.bytes, max(a.depth, inner.depth+1)
		if child.Key != nil {
			a.bytes += len(child.Key.Value)
		}
	}
	return a
}

// writtenOut counts the nodes that a tree has with its aliases written out, up to just
// past MaxNodes. It makes no copy, so an alias bomb costs what its text costs.
func writtenOut(y *yaml.Node, anchors map[*yaml.Node]int) int {
	if y.Kind == yaml.AliasNode {
		return max(anchors[y.Alias], 1)
	}
	count := 1
	for _, child := range y.Content {
		count = min(count+writtenOut(child, anchors), MaxNodes+1)
	}
	if y.Anchor != "" {
		anchors[y] = count
	}
	return count
}

// alias makes n a copy of its anchor, if that is within the limits.
func (b *builder) alias(n *Node, y *yaml.Node, depth int) {
	a, complete := b.anchored[y.Alias]
	b.copied += a.bytes
	switch {
	case !complete:
		n.Fault("yaml-alias", "this alias is inside the value that it stands for", "Write the value out in full.")
	case depth+a.depth-1 > maxDepth:
		b.source.tooDeep(y.Line, y.Column)
	case b.copied <= MaxBytes:
		n.Kind, n.Value = a.node.Kind, a.node.Value
		n.copyChildren(a.node)
	}
}

// copyChildren gives n copies of what is under another node. They keep the lines on which they were written.
func (n *Node) copyChildren(from *Node) {
	n.Children = make([]*Node, len(from.Children))
	for i, child := range from.Children {
		own := *child
		if own.parent = n; child.Key != nil {
			own.Key = new(*child.Key)
		}
		own.copyChildren(child)
		n.Children[i] = &own
	}
}
