package files

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/engine/internal/machine"
	"akm/internal/git"
	"akm/ir"
)

// maxRecordedFile bounds a new or changed file in a checkpoint of the user's own checkout.
const maxRecordedFile = 10 << 20

// Checkout is all that it takes to find one of a run's checkouts, or to make it.
type Checkout struct {
	Run string `json:"run"`
	// Name is an isolated checkout's, and Path the workspace's. The user's own has neither.
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
	// Repo is empty if it is the one that the work's directory is in.
	Repo   string   `json:"repo,omitempty"`
	Branch string   `json:"branch,omitempty"`
	Copy   []string `json:"copy,omitempty"`
	// At is the checkpoint that it is made from, or empty for HEAD. Also is then merged in.
	At   string           `json:"at,omitempty"`
	Also []machine.Change `json:"also,omitempty"`
	// Expected marks one that should be on disk already.
	Expected bool `json:"expected,omitempty"`
}

// Describe returns what a worker needs to know of c.
func Describe(s *machine.State, c *machine.Checkout) Checkout {
	d := Checkout{Run: s.ID, Name: c.Name, At: c.Latest, Expected: c.Used && s.Workspace != nil}
	if !c.Used {
		d.Also = c.Also
	}
	if w := s.Workspace; w != nil {
		if d.Repo, d.Copy = w.Repo, s.Plan.Workspace.Copy; c.Name == "" {
			d.Path, d.Branch = w.Path, w.Branch
		}
	}
	return d
}

// Root returns the directory that has the checkouts of a store's runs.
func Root(store string) string { return filepath.Join(filepath.Dir(store), "checkouts") }

// Temp returns the directory, beside root, that has the $RUNNER_TEMP of each of a run's jobs.
func Temp(root, run string) string { return filepath.Join(filepath.Dir(root), "temp", run) }

// Refs returns the prefix of a run's refs.
func Refs(run string) string { return "refs/akm/" + run + "/" }

func (c Checkout) inPlace() bool { return c.Name == "" && c.Path == "" }

// Dir returns the top of a checkout that is not the user's own.
func (c Checkout) Dir(root string) string {
	if c.Name == "" {
		return c.Path
	}
	return filepath.Join(root, c.Run, c.Name)
}

func (c Checkout) ref(format string, args ...any) string {
	return Refs(c.Run) + fmt.Sprintf(format, args...)
}

// opened is a checkout that is on disk.
type opened struct {
	git.Checkout
	repo    string
	notices []ir.Notice
}

// open makes the checkout unless it is there. Dir is where the work would be done without it.
func (c Checkout) open(ctx context.Context, root, dir string) (o opened, err error) {
	if o.repo = c.Repo; o.repo == "" {
		repo, err := git.Find(ctx, dir)
		if err != nil {
			return o, fmt.Errorf("isolation: worktree needs %s to be in a git repository: %w", dir, err)
		}
		if o.repo = repo.Top; c.inPlace() {
			o.Checkout = git.Checkout{Dir: repo.Top, MaxFile: maxRecordedFile}
			return o, nil
		} else if c.At == "" {
			c.At = repo.Head
		}
	}
	o.Checkout = git.Checkout{Dir: c.Dir(root), Exclude: c.Copy}
	created, err := Ensure(ctx, o.Checkout, o.repo, c.Branch, c.At)
	if err != nil {
		return o, fmt.Errorf("making the checkout %s: %w", o.Dir, err)
	}
	if created && c.Expected {
		o.note(ir.Warning, "checkout-rebuilt", "the checkout %s was gone, and has been rebuilt from its last checkpoint; the files that git ignores are not in it", o.Dir)
	}
	if len(c.Also) == 0 {
		return o, nil
	}
	merged, err := o.Merge(ctx, c.ref("start-%s", c.Name), GitChanges(c.Also), true)
	if err == nil && len(merged.Conflicts) > 0 {
		err = fmt.Errorf("the isolated steps that this one follows have changed the same lines of %s", ConflictList(merged))
	}
	return o, err
}

// Ensure makes a checkout unless it is there, and puts it on disk.
func Ensure(ctx context.Context, c git.Checkout, repo, branch, at string) (created bool, err error) {
	if err = os.MkdirAll(filepath.Dir(c.Dir), 0o700); err == nil {
		created, err = c.Ensure(ctx, repo, branch, at)
	}
	if created && err == nil {
		err = syncFileSystem(c.Dir)
	}
	return created, err
}

func (o *opened) note(severity ir.Severity, code, format string, args ...any) {
	o.notices = append(o.notices, ir.Notice{Code: code, Severity: severity, Adapter: "git", Message: fmt.Sprintf(format, args...)})
}

// GitChanges converts a run's changes.
func GitChanges(changes []machine.Change) []git.Change {
	all := make([]git.Change, len(changes))
	for i, change := range changes {
		all[i] = git.Change(change)
	}
	return all
}

// ConflictList names the files of a merge's conflicts.
func ConflictList(m git.Merged) string {
	return list(slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(m.Conflicts))...)))))
}

// list joins the first few paths.
func list(paths []string) string {
	const most = 20
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
