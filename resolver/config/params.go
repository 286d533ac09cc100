package config

import (
	"slices"

	"akm/internal/jsondoc"
	"akm/ir"
)

// ReservedParam returns a key that extraParams may not hold, or "". It applies
// the engines' rule to extraParams that were written anywhere else.
func ReservedParam(extraParams ir.JSON) string {
	root, _ := jsondoc.Parse("extraParams", extraParams)
	if root == nil {
		return ""
	}
	for _, param := range root.Children {
		if slices.Contains(reservedParams, normalized(param.Key)) {
			return param.Key
		}
	}
	return credentialParam(root)
}

func credentialParam(n *jsondoc.Node) string {
	for _, child := range n.Children {
		if slices.Contains(credentialParams, normalized(child.Key)) {
			return child.Key
		}
		if key := credentialParam(child); key != "" {
			return key
		}
	}
	return ""
}
