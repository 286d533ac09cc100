package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets/task"
	"akm/internal/diag"
	"akm/ir"
)

func (a *akm) taskValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate <path>",
		Short: "Check one task file, wherever it is",
		Long: `Check one task file by itself. It needs no bundle and no engine.
"akm lint" also checks the refs in it, and "akm task explain" its engine and model.`,
		Example: "  akm task validate ./tasks/digest.yml",
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			data, err := readTaskFile(path)
			if err != nil {
				return diag.Errorf(diag.InvalidFlagValue, "cannot validate: %w", err).WithHint("Give the path of a task file, such as ./tasks/backup.yml.")
			}
			result := validateTask(path, data)
			for _, warning := range result.Warnings {
				a.warnf("%s", warning)
			}
			if result.Outcome != "valid" {
				return a.printAndExit(result, 1)
			}
			return a.print(result)
		},
	}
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

type taskValidation struct {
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

func validateTask(path string, data []byte) taskValidation {
	v := taskValidation{Path: path, Outcome: "valid"}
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
		return v
	}
	v.Resolved, v.Warnings = &validTask{describeTarget(t.Target), shownDeclarations(t.Inputs), describeSchedule(t, false)}, t.Warnings
	if id := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)); !strings.EqualFold(filepath.Ext(path), ".yml") {
		v.Warnings = append(v.Warnings, "to be found as a task, the file must be named <id>.yml")
	} else if err := task.CheckID(id); err != nil {
		v.Warnings = append(v.Warnings, fmt.Sprintf("rename the file before you run it: the task id %q %v", id, err))
	}
	return v
}

func (v taskValidation) writeText(w io.Writer) {
	for _, d := range v.Diagnostics {
		fmt.Fprintf(w, "%s\n\n", d)
	}
	verdicts := map[string]string{"valid": "is a valid task", "blocked": "needs migration", "invalid": "is not valid", "not-a-task": "is not a task"}
	fmt.Fprintf(w, "%s %s.\n", v.Path, verdicts[v.Outcome])
}
