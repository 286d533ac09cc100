package workflow

import (
	"strings"

	"akm/assets/internal/yamldoc"
)

var workspaceKeys = yamldoc.Keys{Known: strings.Fields("base copy")}

// Workspace asks for a checkout that a run has to itself.
type Workspace struct {
	Position
	// Base is a revision. Its text is empty for HEAD.
	Base Word
	// Copy has paths from the run's directory.
	Copy []Word
}

// workspace returns nil if n is absent.
func workspace(n *yamldoc.Node) *Workspace {
	if n == nil {
		return nil
	}
	w := &Workspace{Position: position(n.Key)}
	if !n.Is(yamldoc.Map) {
		if !n.Is(yamldoc.String) || n.Value != "worktree" {
			n.Must(`"worktree", or a mapping with "base" or "copy"`, `Write "workspace: worktree". To choose the directory that steps run in, give --cwd.`)
		}
		return w
	}
	n.Only(workspaceKeys)
	if base := n.Get("base"); base != nil {
		w.Base = Word{base.Text(), position(base)}
	}
	for _, item := range oneOrMore(n.Get("copy"), 64) {
		w.Copy = append(w.Copy, Word{item.Text(), position(item)})
	}
	return w
}

// isolated reads the "isolation" of a unit or a block.
func isolated(n *yamldoc.Node) bool { return n.Get("isolation").Word("none", "worktree") == "worktree" }
