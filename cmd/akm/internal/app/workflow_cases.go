package app

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"akm/assets"
	"akm/cmd/akm/internal/app/cases"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/internal/diag"
)

// TestReport is how a set of cases went.
type TestReport struct {
	OK        bool              `json:"ok"`
	Passed    int               `json:"passed"`
	Failed    int               `json:"failed"`
	Cases     []cases.Result    `json:"cases"`
	Unreached []cases.Unreached `json:"unreached"`
}

// TestWorkflows runs the cases in the given files and folders, and those of the
// built-in workflows that are named. With none, it runs the cases under tests/ in
// Dir, or else in the bundle that new workflows go to. It does not open the journal.
func (a *App) TestWorkflows(ctx context.Context, targets []string) (report TestReport, err error) {
	cfg, err := a.Config()
	if err != nil {
		return report, err
	}
	runner := cases.NewRunner(cfg, a.realDir())
	var files []cases.File
	if len(targets) == 0 {
		files, err = a.usualCases(runner.Library(), cfg.DefaultWriteTarget)
	}
	for i := 0; i < len(targets) && err == nil; i++ {
		var found []cases.File
		found, err = a.casesAt(runner.Library(), targets[i])
		files = append(files, found...)
	}
	if err != nil {
		return report, err
	}
	seen := map[string]bool{}
	for _, file := range files {
		if seen[file.Path] {
			continue
		}
		seen[file.Path] = true
		result, err := runner.Run(ctx, file)
		if err != nil {
			return report, err
		}
		if report.Cases = append(report.Cases, result); result.OK {
			report.Passed++
		} else {
			report.Failed++
		}
	}
	report.OK, report.Unreached = report.Failed == 0, runner.Unreached()
	return report, nil
}

// realDir is Dir with no symlink in it, as a bundle's root has none.
func (a *App) realDir() string {
	if dir, err := filepath.EvalSymlinks(a.Dir); err == nil {
		return dir
	}
	return a.Dir
}

func (a *App) casesAt(library *assets.Library, target string) ([]cases.File, error) {
	if name, ok := strings.CutPrefix(target, assets.BuiltinName+"//"); ok && library.Builtin() != nil {
		return cases.Builtin(library, name)
	}
	if strings.EqualFold(filepath.Ext(target), ".md") {
		return nil, diag.Errorf(diag.InvalidFlagValue, "%s is a workflow's file, and not a case", target).
			WithHint("Name a case or a folder of them. `akm workflow test --from-run %s --output case.yml` makes one from its latest run.", target)
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(a.realDir(), target)
	}
	files, others, err := cases.Find(filepath.Clean(target))
	if err == nil && len(files) == 0 {
		return nil, noCases(target)
	}
	a.warnOfOthers(others)
	return files, err
}

func (a *App) usualCases(library *assets.Library, writeTarget string) ([]cases.File, error) {
	folders := []string{filepath.Join(a.realDir(), cases.Folder)}
	if bundle, err := a.writableBundle(library, writeTarget); err == nil && bundle.Root != a.realDir() {
		folders = append(folders, filepath.Join(bundle.Root, cases.Folder))
	}
	for _, folder := range folders {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			continue
		}
		if files, others, err := cases.Find(folder); err != nil || len(files) > 0 {
			a.warnOfOthers(others)
			return files, err
		}
	}
	return nil, noCases(strings.Join(folders, " or "))
}

func (a *App) warnOfOthers(others []string) {
	if len(others) > 0 {
		a.warnf(`passed over %s with no "workflow", "stubs" or "expect", such as %s`, wording.Count(len(others), "YAML file"), others[0])
	}
}

func noCases(where string) error {
	return diag.Errorf(diag.FileNotFound, "there is no case under %s", where).
		WithHint("A case is a .yml file. Make one from a run with `akm workflow test --from-run <run> --output tests/<name>.yml`.")
}

// RecordedCase is a case that was made from a run. Path is empty if it was not saved.
type RecordedCase struct {
	Path string `json:"path"`
	Text string `json:"-"`
}

// RecordCase makes a passing case from a run, and saves it if file is set. It
// replaces a file only if told to.
func (a *App) RecordCase(ctx context.Context, run RunName, file string, replace bool) (recorded RecordedCase, err error) {
	cfg, err := a.Config()
	if err != nil {
		return recorded, err
	}
	path := filepath.Join(a.Dir, "case.yml")
	if file != "" {
		path = filepath.Clean(a.path(file))
		if _, err := os.Lstat(path); err == nil && !replace {
			return recorded, diag.Errorf(diag.AlreadyExists, "%s exists", path).WithHint("Choose another name, or replace it with --force.")
		}
	}
	text, err := OnReport(ctx, a, run, func(report *view.Report) ([]byte, error) {
		// The folder comes first, since the workflow's path is taken from where it really is.
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, diag.Errorf(diag.InvalidFlagValue, "--output: %w", err)
		}
		return cases.NewRunner(cfg, a.realDir()).Record(ctx, report, path)
	})
	if err != nil || file == "" {
		return RecordedCase{Text: string(text)}, err
	}
	if err := os.WriteFile(path, text, 0o666); err != nil {
		return recorded, diag.Errorf(diag.InvalidFlagValue, "--output: %w", err)
	}
	return RecordedCase{Path: path}, nil
}
