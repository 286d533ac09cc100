package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
)

// RunStates are the values of ListQuery.State.
var RunStates = []string{"active", "running", "waiting", "interrupted", "completed", "blocked", "failed"}

// ListQuery selects runs. Its zero value selects all those of this scope.
type ListQuery struct {
	// Workflow is a ref or a path.
	Workflow string
	Kind     ir.Kind
	State    string
	// Since leaves out the runs that have not changed since then.
	Since             time.Time
	Limit             int
	Active, AllScopes bool
}

func (q ListQuery) admits(run view.Run) bool {
	return run.Kind == cmp.Or(q.Kind, run.Kind) && slices.Contains([]string{string(run.Status), string(run.Activity), ""}, q.State) &&
		(!q.Active || run.Status == view.Active) && !run.UpdatedAt.Before(q.Since)
}

// RunList has the most recently changed run first.
type RunList struct {
	Runs     []view.Run `json:"runs"`
	ScopeKey *string    `json:"scopeKey"`
	// Truncated says that the limit left some out.
	Truncated bool     `json:"truncated,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// List warns of the runs that cannot be read, and lists the others.
func (a *App) List(ctx context.Context, q ListQuery) (list RunList, err error) {
	if q.State != "" && !slices.Contains(RunStates, q.State) {
		return list, diag.Errorf(diag.InvalidFlagValue, "--status takes one of %s.", strings.Join(RunStates, ", ")).WithHint("Leave it out to list runs in any state.")
	}
	var scope, ref string
	if list.Runs = []view.Run{}; !q.AllScopes {
		if scope, err = a.Scope(); err != nil {
			return list, err
		}
		list.ScopeKey = &scope
	}
	if q.Workflow != "" {
		asset, err := a.LocateWorkflow(q.Workflow)
		if err != nil {
			return list, err
		}
		ref = asset.Ref()
	}
	err = a.WithStore(ctx, nil, func(e *engine.Engine) error {
		for run, err := range e.Runs(ctx, scope, ref) {
			switch {
			case err != nil && run.ID == "":
				return err
			case err != nil:
				list.Warnings = append(list.Warnings, err.Error())
				a.Warn(err.Error())
			case !q.admits(run):
			case len(list.Runs) == q.Limit && q.Limit > 0:
				list.Truncated = true
				return nil
			default:
				list.Runs = append(list.Runs, run)
			}
		}
		return nil
	})
	return list, err
}
