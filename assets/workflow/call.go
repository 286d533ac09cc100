package workflow

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
	"akm/ir/expr"
)

const callRemedy = "Remove it, and set it on the steps of that workflow."

// call reads the use of another workflow.
func (r *reader) call(s *Step, u *Unit, ref, with *yamldoc.Node) {
	u.Workflow = r.use(s, ref, with)
	if u.Workflow.Ref.Text != "" && folderOf(ref.Value) != "workflows" {
		ref.Must("the ref of a workflow", "Write workflows/<name>, or <bundle>//workflows/<name>.")
	}
	for _, key := range u.own {
		r.fault(key.Position, callCode, notForCall(key), callRemedy)
	}
	if s.depth() == ir.MaxNesting+1 {
		ref.Fault("limit-exceeded", fmt.Sprintf("steps are nested more than %d deep", ir.MaxNesting), "Move the call out by a level.")
	}
}

// CheckCall returns the faults of a unit whose task has turned out to call a workflow.
func (w *Workflow) CheckCall(u *Unit) (faults []diag.Diagnostic) {
	for _, key := range u.own {
		faults = append(faults, w.Fault(key.Position, callCode, notForCall(key), callRemedy))
	}
	return faults
}

func notForCall(key Word) string {
	return fmt.Sprintf("%q does not apply to a step that calls a workflow", key.Text)
}

// IsPath reports whether a job names the workflow that it calls by the path of its file.
func (u *Use) IsPath() bool { return u.Secrets != nil && strings.HasPrefix(u.Ref.Text, "./") }

// AtPath returns that workflow. The path starts from the caller's bundle or, as on
// GitHub, from the repository if the bundle is its ".github" directory.
func (u *Use) AtPath(home *assets.Bundle) (assets.Asset, error) {
	file := path.Clean(u.Ref.Text)
	start, inRepository := strings.CutSuffix(home.Root, "/.github")
	if inRepository {
		file = strings.TrimPrefix(file, ".github/")
	}
	asset := assets.Asset{Bundle: home, Kind: assets.Workflows, ID: strings.TrimSuffix(file, path.Ext(file)), File: file}
	if _, err := os.Stat(asset.Path()); err != nil {
		return asset, diag.Errorf(diag.AssetNotFound, "there is no file %s", asset.Path()).WithHint("Write the path from %s.", start)
	}
	return asset, nil
}

var looksLikeAReference = lazy.Regexp(`^(steps\.[\w-]+\.output|params\.\w+)[\w.\[\]-]*$`)

// use reads the ref of a task or a workflow, and its `with`.
func (r *reader) use(s *Step, ref, with *yamldoc.Node) *Use {
	use := &Use{Ref: Word{ref.Text(), position(ref)}}
	if with != nil {
		use.With = new(position(with.Key))
	}
	for _, member := range with.Members(maxParams) {
		binding := Binding{Name: Word{member.Key.Value, position(member.Key)}}
		if s.InJob != nil && computed(member) {
			binding.Template = r.template(member, s.site)
		} else if from := boundExpression(member); from == nil {
			if binding.Value = member.JSON(); s.InJob == nil && member.Is(yamldoc.String) && looksLikeAReference().MatchString(member.Value) {
				r.w.warn(position(member), "%s is passed as written; for its value, write { from: %[1]s }", member.Value)
			}
		} else {
			binding.From, binding.ReadsItem = r.bound(from, s)
		}
		use.Bindings = append(use.Bindings, binding)
	}
	return use
}

func (r *reader) bound(from *yamldoc.Node, s *Step) (text ir.Expression, readsItem bool) {
	r.bindings[position(from)] = true
	e := r.parse(from, s, asBinding)
	return frozen(e), e != nil && s.Map != nil && slices.ContainsFunc(e.Paths(), func(p expr.Path) bool { return p[0].Key == "item" })
}

// boundExpression returns the expression of a value under `with`, or nil for a
// literal. It is in a mapping whose only key is "from", or is text that starts with "${{".
func boundExpression(member *yamldoc.Node) *yamldoc.Node {
	if member.Is(yamldoc.String) && strings.HasPrefix(member.Value, "${{") {
		return member
	}
	if len(member.Children) == 1 {
		return member.Get("from")
	}
	return nil
}

// boundExpressions returns the set of the expressions under a `with`.
func boundExpressions(with *yamldoc.Node) map[*yamldoc.Node]bool {
	found := map[*yamldoc.Node]bool{}
	for _, member := range childrenOf(with) {
		if from := boundExpression(member); from != nil {
			found[from] = true
		}
	}
	return found
}

// takesBindings reports whether a `uses` names a task or a workflow.
func takesBindings(uses *yamldoc.Node) bool {
	return uses != nil && slices.Contains([]string{"tasks", "workflows"}, folderOf(uses.Value))
}

// childrenOf records no fault, whatever n is.
func childrenOf(n *yamldoc.Node) []*yamldoc.Node {
	if n == nil {
		return nil
	}
	return n.Children
}
