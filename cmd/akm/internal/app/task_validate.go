package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets/task"
	"akm/internal/diag"
	"akm/ir"
)

// TaskValidation is the verdict on a task file: valid, invalid, blocked (it needs migration) or not-a-task.
type TaskValidation struct {
	Path          string            `json:"path"`
	SourceVersion *int              `json:"sourceVersion"`
	Outcome       string            `json:"outcome"`
	Reason        string            `json:"reason,omitempty"`
	Diagnostics   []diag.Diagnostic `json:"diagnostics,omitempty"`
	Resolved      *validTask        `json:"resolved,omitempty"`
	Warnings      []string          `json:"warnings,omitempty"`
}

type validTask struct {
	Target   writtenTarget      `json:"target"`
	Inputs   map[string]ir.JSON `json:"inputs"`
	Schedule []scheduleEntry    `json:"schedule"`
}

// ValidateTask checks one task file by itself. It needs no config, bundle or engine.
func (a *App) ValidateTask(path string) (TaskValidation, error) {
	path = filepath.Clean(a.path(path))
	data, err := readTaskFile(path)
	if err != nil {
		return TaskValidation{}, diag.Errorf(diag.InvalidFlagValue, "cannot validate: %w", err).WithHint("Give the path of a task file, such as ./tasks/backup.yml.")
	}
	v := TaskValidation{Path: path, Outcome: "valid"}
	if version := task.Version(data); version != 0 {
		v.SourceVersion = &version
	}
	t, err := task.Parse(path, data)
	if err == nil {
		err = t.Runnable()
	}
	if refusal, ok := errors.AsType[*diag.Error](err); ok {
		v.Outcome, v.Reason, v.Diagnostics = "invalid", refusal.Message+" "+refusal.Hint, refusal.Diagnostics
		all := func(codes ...string) bool {
			return !slices.ContainsFunc(v.Diagnostics, func(d diag.Diagnostic) bool { return !slices.Contains(codes, d.Code) })
		}
		if all(task.NeedsMigration) {
			v.Outcome = "blocked"
		} else if all(task.NotATask, task.NoVersion) {
			v.Outcome = "not-a-task"
		}
		return v, nil
	}
	v.Resolved, v.Warnings = &validTask{describeTarget(t.Target), shownDeclarations(t.Inputs), describeSchedule(t, false)}, t.Warnings
	if id := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)); !strings.EqualFold(filepath.Ext(path), ".yml") {
		v.Warnings = append(v.Warnings, "to be found as a task, the file must be named <id>.yml")
	} else if err := task.CheckID(id); err != nil {
		v.Warnings = append(v.Warnings, fmt.Sprintf("rename the file before you run it: the task id %q %v", id, err))
	}
	a.warn(v.Warnings...)
	return v, nil
}

// readTaskFile reads just enough of a large file for the parser to refuse it.
func readTaskFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, task.MaxBytes+1))
}
