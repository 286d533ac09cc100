package resolver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/git"
	"akm/ir"
	"akm/lowering"
)

const (
	workspaceCode = "workspace-invalid"
	queueRemedy   = "A worker may be on another machine, and cannot see the checkout. Remove the queue, or the workspace."
)

// workspace freezes the checkout that the run's own workflow, or --worktree, asks for.
func (f *freeze) workspace(byFlag bool) {
	asked := f.source.Workspace
	if asked == nil && !byFlag {
		return
	}
	if f.plan.Workspace = (&ir.Workspace{}); f.resolver.simulated {
		return
	}
	ctx, dir := context.Background(), cmp.Or(f.resolver.workflowDir, f.dir)
	repo, err := git.Find(ctx, dir)
	switch {
	case err != nil && asked == nil:
		f.excess = noRepository(err)
		return
	case err != nil:
		f.refuse(diag.WorkflowSourceInvalid, asked.Position, workspaceCode, "a workspace is a git checkout, and "+err.Error(),
			`Start the run in a repository, name one with --cwd, or remove "workspace".`)
		return
	case asked != nil:
		f.plan.Workspace = &ir.Workspace{Base: f.base(ctx, repo, asked.Base), Copy: f.copies(ctx, repo, asked)}
	}
	f.repo = repo.Top
	if dirty, err := git.Dirty(ctx, repo.Top); err != nil {
		f.warn(fmt.Sprintf("any uncommitted changes in %s stay behind: %v", repo.Top, err))
	} else if dirty {
		f.warn(fmt.Sprintf("the uncommitted changes and untracked files in %s stay behind, since the workspace starts from %s", repo.Top, cmp.Or(f.plan.Workspace.Base, "HEAD")))
	}
}

func noRepository(err error) error {
	return diag.Errorf(diag.InvalidFlagValue, "--worktree makes a git checkout, and %w", err).WithHint("Leave it out, or work in a repository.")
}

func (f *freeze) base(ctx context.Context, repo git.Repo, base workflow.Word) string {
	if base.Text == "" {
		return ""
	}
	if commit, err := git.Resolve(ctx, repo.Top, base.Text); err != nil {
		f.fail(base.Position, err)
	} else if commit == "" {
		f.refuse(diag.WorkflowSourceInvalid, base.Position, workspaceCode, fmt.Sprintf("%.200q is no commit of the repository at %s", base.Text, repo.Top),
			"Name a branch, a tag or a commit that it has. akm does not fetch.")
	}
	return base.Text
}

// copies returns the paths from the top of the repository.
func (f *freeze) copies(ctx context.Context, repo git.Repo, asked *workflow.Workspace) (paths []string) {
	for _, word := range asked.Copy {
		path := filepath.Join(repo.Prefix, word.Text)
		switch {
		case filepath.IsAbs(word.Text) || strings.HasPrefix(word.Text, "~") || !filepath.IsLocal(path):
			f.refuse(diag.WorkflowSourceInvalid, word.Position, workspaceCode, fmt.Sprintf("%.200q must stay inside the repository at %s", word.Text, repo.Top),
				"Write a path from the run's directory.")
		case path == "." || slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git"):
			f.refuse(diag.WorkflowSourceInvalid, word.Position, workspaceCode, fmt.Sprintf("%.200q would copy git's own files", word.Text),
				"Name the untracked files or directories that the steps need, such as .env.")
		case git.Tracks(ctx, repo.Top, cmp.Or(asked.Base.Text, "HEAD"), path):
			f.refuse(diag.WorkflowSourceInvalid, word.Position, workspaceCode, fmt.Sprintf("git tracks %.200q, or a file in it, and the changes to a copy are never saved", word.Text),
				"Name only untracked files. The workspace has the tracked ones already.")
		default:
			if _, err := os.Stat(filepath.Join(repo.Top, path)); err != nil {
				f.warnAt(word.Position, "%q is not copied to the workspace: %v", word.Text, err)
			}
			paths = append(paths, path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// checkPlace reports a unit that would not work in the run's workspace.
func (f *freeze) checkPlace(s *workflow.Step, unit *ir.Unit) {
	switch dir := unit.Request.Context.Dir; {
	case f.plan.Workspace == nil:
	case unit.Queue != "":
		f.refuse(diag.WorkflowSourceInvalid, s.Position, workspaceCode, fmt.Sprintf("step %q runs on queue %q, so the run cannot have a workspace", s.ID, unit.Queue), queueRemedy)
	case f.repo != "" && !inside(f.repo, dir):
		f.warnAt(s.Position, "step %q runs in %s, which is outside the repository, and so outside the workspace", s.ID, dir)
	}
}

// checkCalleeWorkspace reports a called workflow's workspace, since a run has only one.
func (f *freeze) checkCalleeWorkspace(at workflow.Position, callee *workflowSource) {
	switch asked, name := callee.Workspace, callee.asset.ID; {
	case asked == nil:
	case f.plan.Workspace == nil:
		f.refuse(diag.CompositionInvalid, at, workspaceCode, name+" needs a workspace, and would work in your own files here",
			`Add "workspace: worktree" to the workflow that is run, or give --worktree.`)
	case asked.Base.Text != "" || len(asked.Copy) > 0:
		f.warnAt(at, `the "base" and "copy" of %s do not apply when it is called; its steps work in the workspace of the run`, name)
	}
}

// inside reports whether dir is in top, which has no symlink in it.
func inside(top, dir string) bool {
	resolved, _ := filepath.EvalSymlinks(dir) // A directory that is gone is inside nothing.
	path, err := filepath.Rel(top, resolved)
	return err == nil && filepath.IsLocal(path)
}

// grantEdits lets an agent edit the files of a workspace, if nothing says what its tools are.
// A native agent has its own.
func (s *resolution) grantEdits() {
	r := &s.Request
	if s.call.WorkspaceOf == "" || r.Engine == nil || r.Engine.Platform == ir.PlatformLLM || r.Agent != "" || r.Tools != nil ||
		slices.ContainsFunc(s.Provenance, func(p ir.Provenance) bool { return p.Field == "tools" }) || !inside(s.call.WorkspaceOf, r.Context.Dir) {
		return
	}
	if r.Tools = lowering.EditGrant(*r); r.Tools != nil {
		s.editsGranted = true
		s.trace("tools", origin{kind: kindDefaults, layer: "workspace", via: viaPolicy})
	}
}

// WithWorkspace returns a frozen plan that works in a checkout of its own. Its
// requests are unchanged, so that a fork can reuse their results.
func WithWorkspace(ctx context.Context, plan *ir.Plan) (*ir.Plan, error) {
	if plan.Workspace != nil {
		return plan, nil
	}
	if _, err := git.Find(ctx, plan.WorkDir()); err != nil {
		return nil, noRepository(err)
	}
	for place, step := range plan.Places() {
		if step.Unit != nil && step.Unit.Queue != "" {
			return nil, diag.Errorf(diag.InvalidFlagValue, "step %q runs on queue %q, so the run cannot have a workspace", place, step.Unit.Queue).WithHint(queueRemedy)
		}
	}
	own := *plan
	own.Workspace, own.Flags.Worktree = &ir.Workspace{}, true
	return &own, nil
}

// CheckQueue refuses a queue, given for a whole run, that its plan cannot use.
func CheckQueue(plan *ir.Plan, queue string) error {
	if plan.Workspace == nil || queue == "" {
		return nil
	}
	return diag.Errorf(diag.InvalidFlagValue, "a run with a workspace cannot take --queue %s", queue).WithHint(queueRemedy)
}
