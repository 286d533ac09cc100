package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/testcase"
	"akm/engine/simulation"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
)

// Result is how one case went.
type Result struct {
	Path        string    `json:"path"`
	Description string    `json:"description,omitempty"`
	Workflow    string    `json:"workflow,omitempty"`
	OK          bool      `json:"ok"`
	Failures    []Failure `json:"failures,omitempty"`
}

// Failure is a fault of a case or its workflow, or an expectation that was not met.
type Failure struct {
	diag.Diagnostic
	Expected string `json:"expected,omitempty"`
	Got      string `json:"got,omitempty"`
}

// Unreached names the steps of a workflow that no case began.
type Unreached struct {
	Workflow string   `json:"workflow"`
	Steps    []string `json:"steps"`
}

// Runner runs cases. It freezes each workflow once.
type Runner struct {
	resolver *resolver.Resolver
	// dir is where the command was given.
	dir    string
	homes  map[string]*assets.Bundle
	frozen map[variant]*subject
	// reached has, by the path of each workflow, the places of the steps that began.
	reached map[string]map[string]bool
}

type variant struct {
	path     string
	worktree bool
}

// subject is a workflow under test.
type subject struct {
	plan *ir.Plan
	err  error
	// steps has each step under every end of its place, so under its id too.
	steps map[string][]*ir.Step
}

// NewRunner returns a Runner that finds workflows in the config's bundles too.
func NewRunner(cfg *config.Config, dir string) *Runner {
	return &Runner{
		resolver: resolver.ForSimulation(cfg), dir: dir,
		homes: map[string]*assets.Bundle{}, frozen: map[variant]*subject{}, reached: map[string]map[string]bool{},
	}
}

// Library returns the bundles.
func (r *Runner) Library() *assets.Library { return r.resolver.Library() }

// Run runs one case. Whatever is wrong with it is among the failures.
func (r *Runner) Run(ctx context.Context, file File) (Result, error) {
	result := Result{Path: r.shown(file.Path)}
	c, err := testcase.Parse(file.Path, file.Data)
	if err == nil {
		result.Description = c.Description
		result.Workflow, result.Failures, err = r.run(ctx, file, c)
	}
	if refusal, ok := errors.AsType[*diag.Error](err); ok && len(refusal.Diagnostics) > 0 {
		for _, d := range refusal.Diagnostics {
			result.Failures = append(result.Failures, Failure{Diagnostic: d})
		}
	} else if ok {
		result.Failures = []Failure{{Diagnostic: c.Fault(c.Workflow.Position, "invalid-workflow", refusal.Message, refusal.Hint)}}
	} else if err != nil {
		return result, err
	}
	for i := range result.Failures {
		result.Failures[i].Path = r.shown(result.Failures[i].Path)
	}
	result.OK = len(result.Failures) == 0
	return result, nil
}

func (r *Runner) run(ctx context.Context, file File, c *testcase.Case) (workflow string, _ []Failure, _ error) {
	asset, err := r.locate(file, c.Workflow.Text)
	if err != nil {
		return "", nil, err
	}
	workflow = r.shown(asset.Path())
	s := r.freeze(asset, c.Worktree)
	if s.err != nil {
		return workflow, nil, s.err
	}
	t := newTrial(c)
	params := t.bind(s.plan.Params)
	if t.checkNames(s); t.failures != nil {
		return workflow, t.failures, nil
	}
	outcome, err := simulation.Run(ctx, withBudget(s.plan, c.Budget), simulation.Start{Params: params, Scheduled: c.Scheduled}, t)
	maps.Copy(r.reached[s.plan.Path], outcome.Reached)
	if misfit, ok := errors.AsType[*simulation.Misfit](err); ok {
		t.fail(t.last, "stub-misfit", misfit.Message, misfit.Remedy)
	} else if err == nil {
		t.compare(outcome)
		t.checkUsed()
	} else if !errors.Is(err, errNoAnswer) {
		return workflow, nil, err
	}
	return workflow, t.failures, nil
}

func withBudget(plan *ir.Plan, caps ir.Budget) *ir.Plan {
	changed, was := *plan, plan.Budget
	changed.Budget = ir.Budget{
		MaxUnits: cmp.Or(caps.MaxUnits, was.MaxUnits), MaxTokens: cmp.Or(caps.MaxTokens, was.MaxTokens), MaxCostUSD: cmp.Or(caps.MaxCostUSD, was.MaxCostUSD),
	}
	return &changed
}

// locate finds a path from the case's folder, and a ref in the case's own bundle first.
func (r *Runner) locate(file File, workflow string) (assets.Asset, error) {
	library, dir := r.Library(), filepath.Dir(file.Path)
	if assets.IsPath(workflow) {
		asset, err := library.Locate(assets.Workflows, workflow, dir)
		if missing, ok := errors.AsType[*diag.Error](err); ok && missing.Code == diag.FileNotFound {
			missing.Hint = "A path starts from the case's folder. A ref starts from its bundle, and has no ending, as in workflows/fix."
		}
		return asset, err
	}
	home := cmp.Or(file.bundle, r.homes[dir])
	if home == nil {
		var err error
		if home, err = library.At(bundleRoot(dir)); err != nil {
			return assets.Asset{}, err
		}
		r.homes[dir] = home
	}
	return library.Find(assets.Workflows, workflow, assets.Scope{Home: home})
}

// bundleRoot is the nearest directory, from a case's folder up, that has both tests/ above the
// case and workflows/. With none, it is the one with the nearest such tests/, or the folder itself.
func bundleRoot(folder string) string {
	var nearest string
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != Folder {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(dir), string(assets.Workflows))); err == nil && filepath.Base(filepath.Dir(dir)) != Folder {
			return filepath.Dir(dir)
		}
		nearest = cmp.Or(nearest, filepath.Dir(dir))
	}
	return cmp.Or(nearest, folder)
}

func (r *Runner) freeze(asset assets.Asset, worktree bool) *subject {
	key := variant{asset.Path(), worktree}
	if s := r.frozen[key]; s != nil {
		return s
	}
	s := &subject{steps: map[string][]*ir.Step{}}
	r.frozen[key] = s
	if s.plan, s.err = r.resolver.FreezeWorkflow(asset, resolver.WorkflowOptions{Dir: r.dir, Worktree: worktree}); s.err != nil {
		return s
	}
	for place, step := range s.plan.Places() {
		for end, more := place, true; more; _, end, more = strings.Cut(end, "/") {
			s.steps[end] = append(s.steps[end], step)
		}
	}
	if r.reached[s.plan.Path] == nil {
		r.reached[s.plan.Path] = map[string]bool{}
	}
	return s
}

// Unreached covers the workflows of the cases that have run. A step inside one
// that was not reached is left out.
func (r *Runner) Unreached() []Unreached {
	all := []Unreached{}
	for _, path := range slices.Sorted(maps.Keys(r.reached)) {
		s, reached := r.frozen[variant{path, false}], r.reached[path]
		if s == nil || s.err != nil {
			s = r.frozen[variant{path, true}]
		}
		var steps []string
		for place := range s.plan.Places() {
			if around := filepath.Dir(place); !reached[place] && (around == "." || reached[around]) {
				steps = append(steps, place)
			}
		}
		if steps != nil {
			all = append(all, Unreached{r.shown(path), steps})
		}
	}
	return all
}

// shown is a path from the command's directory, if the file is inside that.
func (r *Runner) shown(path string) string {
	if inside, err := filepath.Rel(r.dir, path); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return path
}

// choices is the remedy for a word that is not among the known ones.
func choices(word, plural string, known []string) string {
	const most = 20
	switch meant := diag.Suggest(word, known); {
	case meant != "":
		return fmt.Sprintf("Did you mean %q?", meant)
	case len(known) == 0:
		return "It has no " + plural + "."
	case len(known) > most:
		return "`akm workflow plan` lists its " + plural + "."
	}
	return "Its " + plural + " are " + strings.Join(known, ", ") + "."
}
