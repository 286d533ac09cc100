// Package workflow reads a Markdown or GitHub-shaped YAML workflow into one
// typed source, with its graph checked and spelled out. It reads no other file
// and no config. It may import assets, ir, ir/expr, schemas, the YAML readers and the leaves
// under internal.
package workflow
