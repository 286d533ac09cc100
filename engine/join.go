package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"akm/engine/view"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
)

// isOpen reports whether starting the run's workflow again means this run. That
// includes one that blocks on an interrupted step, which a new run would repeat.
func isOpen(s *machine.State) bool {
	givenUp := s.Stopped != nil && (s.Stopped.Cause == machine.Cancel || s.Stopped.Cause == machine.Abandon)
	return s.Status == machine.Active || s.Interrupted() && !givenUp
}

// Joinable reports whether a Start with Join would take this run, and make no new one.
func Joinable(r *view.Report) bool { return isOpen(r.State) }

// CheckJoin returns an error that lists the differences, unless the run has these
// params and was started with these flags.
func CheckJoin(ctx context.Context, r *view.Report, params ir.JSON, flags ir.Flags) error {
	s := r.State
	frozen, err := r.Load(ctx, s.Params)
	if err != nil {
		return err
	}
	var was, is map[string]ir.JSON
	if err := errors.Join(json.Unmarshal(frozen, &was), json.Unmarshal(params, &is)); err != nil {
		return fmt.Errorf("reading params: %w", err)
	}
	var lines []string
	differ := func(what, was, is string) {
		if was != is {
			lines = append(lines, fmt.Sprintf("  %s: %.200s in that run, %.200s now", what, cmp.Or(was, "not given"), cmp.Or(is, "not given")))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))))) {
		differ("--"+name, string(was[name]), string(is[name]))
	}
	differ("--engine", s.Plan.Flags.Engine, flags.Engine)
	given := map[bool]string{true: "given"}
	differ("--worktree", given[s.Plan.Flags.Worktree], given[flags.Worktree && (s.Plan.Flags.Worktree || s.Workspace == nil)])
	differ("--model", s.Plan.Flags.Model, flags.Model)
	if was, is := s.Plan.WorkDir(), flags.WorkDir(); was != "" && is != "" && !sameDirectory(was, is) {
		differ("directory", was, is)
	}
	if lines == nil {
		return nil
	}
	return diag.Errorf(diag.InvalidFlagValue, "%s has an unfinished run, %s, which was started differently:\n%s", s.Plan.Ref, s.ID, strings.Join(lines, "\n")).
		WithHint("Go on with that run as it is by `akm workflow resume %s`, or add --new to start another.", s.ID)
}

func sameDirectory(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
