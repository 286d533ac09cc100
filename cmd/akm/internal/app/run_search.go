package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

// SearchStates are the values of RunSearch.State.
var SearchStates = []string{"active", "running", "waiting", "interrupted", "completed", "blocked", "failed", "rejected", "cancelled", "abandoned"}

// maxUnreadable bounds the errors of damaged runs that a search returns.
const maxUnreadable = 5

// RunSearch selects one page of the runs of every scope. Its empty fields admit all.
type RunSearch struct {
	// Words must each be in the run's id, ref, title or scope, or in one of its params as "name=value".
	Words string
	Ref   string
	Kind  ir.Kind
	// State is "active", or one that wording.RunState gives.
	State string
	// Since leaves out the runs that are not live and have not changed since then.
	Since         time.Time
	Offset, Limit int
}

func (q RunSearch) admits(run view.Run) bool {
	inState := q.State == "" || q.State == wording.RunState(run) || q.State == string(view.Active) && run.Status == view.Active
	return inState && run.Ref == cmp.Or(q.Ref, run.Ref) && run.Kind == cmp.Or(q.Kind, run.Kind) &&
		(run.Live() || !run.UpdatedAt.Before(q.Since)) && (q.Words == "" || hasWords(run, q.Words))
}

func hasWords(run view.Run, words string) bool {
	lines := []string{run.ID, run.Ref, run.Title, run.Scope}
	for _, param := range ShownParams(run) {
		lines = append(lines, param.Name+"="+param.Text)
	}
	return holdsWords(words, lines...)
}

// holdsWords reports whether each word of a query is in one of the texts, in any letter case.
func holdsWords(query string, texts ...string) bool {
	text := strings.ToLower(strings.Join(texts, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(word string) bool { return !strings.Contains(text, word) })
}

// FoundRuns is a page of runs. More says that another follows.
type FoundRuns struct {
	Runs []view.Run
	More bool
	// Unreadable has the first few errors of damaged runs.
	Unreadable []string
}

// SearchRuns gives the live runs first, and then the others from the latest changed. It needs an open Engine.
func (a *App) SearchRuns(ctx context.Context, liveRuns *engine.LiveRuns, q RunSearch) (found FoundRuns, err error) {
	skip, seen := q.Offset, map[string]bool{}
	add := func(run view.Run) {
		switch {
		case seen[run.ID] || !q.admits(run):
		case skip > 0:
			skip--
		case len(found.Runs) == q.Limit:
			found.More = true
		default:
			found.Runs = append(found.Runs, run)
		}
	}
	live, err := liveRuns.Read(ctx)
	if err != nil {
		return found, err
	}
	for _, run := range live {
		add(run)
		seen[run.ID] = true
	}
	for run, err := range a.Engine.Runs(ctx, "", q.Ref) {
		switch {
		case found.More:
			return found, nil
		case err == nil:
			add(run)
		case run.ID == "":
			return found, err
		case len(found.Unreadable) < maxUnreadable:
			found.Unreadable = append(found.Unreadable, err.Error())
		}
	}
	return found, nil
}
