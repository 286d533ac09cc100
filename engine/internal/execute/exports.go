package execute

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"akm/internal/secret"
	"akm/ir"
)

// The variables that name a step's output files.
const (
	outputFile  = "GITHUB_OUTPUT"
	envFile     = "GITHUB_ENV"
	pathFile    = "GITHUB_PATH"
	summaryFile = "GITHUB_STEP_SUMMARY"
)

var outputFiles = []string{outputFile, envFile, pathFile, summaryFile}

const (
	// maxExport bounds each of the files, as GitHub bounds a job's outputs and a step's summary.
	maxExport = 1 << 20
	// maxExportedVariable is what Linux allows one variable, less room for its name.
	maxExportedVariable = 127 << 10
)

// exportFile returns the path that a variable names. It is beside the attempt's scratch
// directory, since to make and remove a directory costs more than all four files.
func exportFile(private, variable string) string { return private + "." + strings.ToLower(variable) }

func removeExportFiles(private string) {
	for _, variable := range outputFiles {
		removeAll(exportFile(private, variable))
	}
}

// readExports makes what a program wrote to its output files part of its result.
// If one file is at fault, the others still count.
func (a *attempt) readExports() error {
	var exports ir.Exports
	err := errors.Join(a.readOutputs(&exports), a.readEnv(&exports), a.readPath(&exports))
	if summary, err := a.readExport(summaryFile); err != nil {
		a.noteExport("summary-dropped", "the step's summary is not kept: %v", err) // As on GitHub, the step does not fail.
	} else {
		exports.Summary = strings.ToValidUTF8(a.secrets.Scrub(summary), "\ufffd")
	}
	if data, _ := ir.Canonical(exports); string(data) != "{}" { // Strings always encode.
		a.result.Exports = data
	}
	if err != nil {
		return fail(ir.ReasonOutputFile, "%v", err)
	}
	return nil
}

// readExport returns a file's text, less any byte-order mark. One that the step removed is empty.
func (a *attempt) readExport(variable string) (string, error) {
	// Opening a named pipe would otherwise wait for a writer, past any timeout.
	file, err := os.OpenFile(exportFile(a.private, variable), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("reading $%s: %w", variable, err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("$%s is no longer a file: append to it, and do not replace it", variable)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxExport+1))
	text := strings.TrimPrefix(string(data), "\ufeff")
	switch {
	case err != nil:
		return "", fmt.Errorf("reading $%s: %w", variable, err)
	case len(data) > maxExport:
		return "", fmt.Errorf("$%s is larger than 1 MiB: pass large data in a file", variable)
	case !strings.Contains(text, "\n") && strings.Contains(strings.TrimSuffix(text, "\r"), "\r"):
		return "", fmt.Errorf("the lines of $%s end in CR alone: end them in LF", variable)
	case strings.Contains(text, "\x00"):
		return "", fmt.Errorf("$%s has a NUL byte, as UTF-16 and binary data do: write it as UTF-8 text", variable)
	}
	return text, nil
}

func (a *attempt) readAssignments(variable string) ([]assignment, error) {
	text, err := a.readExport(variable)
	if err != nil {
		return nil, err
	}
	list, err := parseAssignments(text)
	if err != nil {
		return nil, fmt.Errorf("$%s, %w", variable, err)
	}
	if line := straySecret(text, list, a.secrets.Certain()); line > 0 {
		return nil, fmt.Errorf(`$%s, line %d: a secret is not within one value, and its parts would be stored: give it to the later steps under "env"`, variable, line)
	}
	for _, one := range list {
		if !utf8.ValidString(one.name) {
			return nil, fmt.Errorf("$%s, line %d: the name is not UTF-8", variable, one.line)
		} else if secret.LooksSecret(one.name, one.value) && !a.secrets.Certain().In([]byte(one.value)) {
			a.noteExport("secret-exported", "%.64s in $%s looks like a secret, and is stored in clear: pass it in a file under $RUNNER_TEMP", one.name, variable)
		}
	}
	return list, nil
}

// readOutputs keeps the last value of each name, in any case, and marks those that it has to change.
func (a *attempt) readOutputs(exports *ir.Exports) error {
	list, err := a.readAssignments(outputFile)
	last := map[string]assignment{}
	for _, one := range list {
		last[strings.ToLower(one.name)] = one
	}
	exports.Outputs = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(last)) {
		one, secrets := last[key], a.secrets.Certain()
		mark := func(change ir.Alteration) {
			change.Path = []string{"outputs", one.name}
			a.result.ExportsAltered = append(a.result.ExportsAltered, change)
		}
		if sources := secrets.Sources(one.value); len(sources) > 0 {
			one.value = secrets.Scrub(one.value)
			mark(scrubbed(sources))
		} else if !utf8.ValidString(one.value) {
			mark(notUTF8)
		}
		exports.Outputs[one.name] = strings.ToValidUTF8(one.value, "\ufffd")
	}
	if marks := a.result.ExportsAltered; len(marks) > maxMarks {
		marks[0].Path, a.result.ExportsAltered = []string{"outputs"}, marks[:1]
	}
	return err
}

func (a *attempt) readEnv(exports *ir.Exports) error {
	list, err := a.readAssignments(envFile)
	env, fixed := map[string]string{}, a.runnerVariables()
	for _, one := range list {
		if err := a.checkExported(envFile, one); err != nil {
			return err
		} else if _, ours := fixed[one.name]; ours {
			a.noteExport("variable-fixed", "%s in $%s is ignored, as it is on GitHub", one.name, envFile)
		} else {
			env[one.name] = one.value
		}
	}
	exports.Env = env
	return err
}

func (a *attempt) readPath(exports *ir.Exports) error {
	text, err := a.readExport(pathFile)
	if sources := a.secrets.Certain().Sources(text); len(sources) > 0 {
		return fmt.Errorf("$%s holds the secret in %s, and would be stored", pathFile, sources[0])
	}
	var dirs []string
	for i, line := range strings.Split(text, "\n") {
		dir := strings.TrimSuffix(line, "\r")
		if err := a.checkExported(pathFile, assignment{"the directory", dir, i + 1}); err != nil {
			return err
		} else if strings.TrimSpace(dir) != "" {
			dirs = append(dirs, dir)
		}
	}
	if len(text) > maxExportedVariable {
		return fmt.Errorf("$%s is larger than the 127 KiB that a variable can hold", pathFile)
	}
	exports.Path = dirs
	return err
}

// checkExported refuses a value that later steps would not get as it was written.
func (a *attempt) checkExported(variable string, one assignment) error {
	var fault string
	switch sources := a.secrets.Certain().Sources(one.value); {
	case len(sources) > 0:
		fault = "holds the secret in " + sources[0] + `, and would be stored: give the secret to the later steps under "env"`
	case !utf8.ValidString(one.value):
		fault = "is not UTF-8: convert it, as iconv does"
	case len(one.value) > maxExportedVariable:
		fault = "is larger than the 127 KiB that a variable can hold: pass it in a file"
	default:
		return nil
	}
	return fmt.Errorf("$%s, line %d: %.64s %s", variable, one.line, one.name, fault)
}

func (a *attempt) noteExport(code, format string, args ...any) {
	if len(a.result.Notices) < maxMarks {
		a.result.Notices = append(a.result.Notices, ir.Notice{Code: code, Severity: ir.Warning, Adapter: "worker", Message: a.secrets.ScrubDiagnostic(fmt.Sprintf(format, args...))})
	}
}
