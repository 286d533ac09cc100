package yamldoc

import "gopkg.in/yaml.v3"

// An anchor is a node that aliases stand for, and what a copy of it costs.
type anchor struct {
	node                *Node
	nodes, bytes, depth int
}

func measure(n *Node) anchor {
	a := anchor{node: n, nodes: 1, bytes: len(n.Value), depth: 1}
	for _, child := range n.Children {
		inner := measure(child)
		a.nodes, a.bytes, a.depth = a.nodes+inner.nodes, a.bytes+inner.bytes, max(a.depth, inner.depth+1)
		if child.Key != nil {
			a.nodes, a.bytes = a.nodes+1, a.bytes+len(child.Key.Value)
		}
	}
	return a
}

// alias makes n a copy of its anchor. The copy is counted before it is made, so
// an alias bomb costs no more than a file at the limits.
func (b *builder) alias(n *Node, y *yaml.Node, depth int) {
	a, complete := b.anchored[y.Alias]
	b.count, b.copied = b.count+a.nodes-1, b.copied+a.bytes
	switch {
	case !complete:
		n.Fault("yaml-alias", "this alias is inside the value that it stands for", "Write the value out in full.")
	case depth+a.depth-1 > maxDepth:
		b.source.tooDeep(y.Line, y.Column)
	case b.count <= MaxNodes && b.copied <= MaxBytes:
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
