package assets

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"akm/internal/diag"
	"akm/ir"
)

// Asset is a file that was found in a bundle, and not yet read.
type Asset struct {
	Bundle *Bundle
	Kind   Kind
	// ID is the concept id, such as "commands/git/tidy".
	ID string
	// File is relative to the bundle's root.
	File string
}

// Ref returns the qualified ref.
func (a Asset) Ref() string { return a.Bundle.Name + "//" + a.ID }

// Path returns the file's absolute path. That of a built-in one starts with "builtin//".
func (a Asset) Path() string {
	if a.Bundle == builtin {
		return BuiltinName + "//" + a.File
	}
	return filepath.Join(a.Bundle.Root, a.File)
}

func (a Asset) adapter() Adapter {
	flat := !strings.Contains(a.File, "/")
	switch {
	case a.isSkill():
		return adapterClaude
	case a.Kind == Workflows && flat:
		return adapterFlatWorkflows
	case a.Kind == Tasks && flat:
		return adapterFlatTasks
	case a.Bundle.adapter != "":
		return a.Bundle.adapter
	}
	return AKM
}

// File is an asset's identity and text.
type File struct {
	ir.SourceFile
	// Text is the whole file less a byte-order mark. It is valid UTF-8.
	Text string
}

// Read returns the asset's text. It refuses a file that has left its bundle,
// one that is not UTF-8, and one over 16 MiB (1 MiB for a task, env or secret).
func (a Asset) Read() (*File, error) {
	data, err := a.bytes()
	if err != nil {
		return nil, err
	}
	text := string(data)
	if !utf8.ValidString(text) {
		return nil, a.refuse(firstInvalidLine(text), "not-utf8", "the file is not UTF-8 text", "Save it as UTF-8.")
	}
	source := ir.Source{Ref: a.Ref(), Bundle: a.Bundle.Name, Adapter: string(a.adapter()), File: a.File, Hash: ir.Hash(data)}
	return &File{SourceFile: ir.SourceFile{Source: source, Path: a.Path()}, Text: strings.TrimPrefix(text, "\uFEFF")}, nil
}

func (a Asset) bytes() ([]byte, error) {
	if a.Bundle == builtin {
		return ReadPath(a.Path())
	}
	dir, inside, err := a.Bundle.contain(a.File)
	if err != nil {
		return nil, unreadable(a.Path(), err)
	}
	// The root holds even if a symlink is swapped in after the check.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, unreadable(a.Path(), err)
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	f, err := root.OpenFile(inside, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(a.Path(), err)
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, a.refuse(0, "not-a-file", "this is not a regular file", "")
	}
	limit := a.Kind.maxBytes()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, unreadable(a.Path(), err)
	}
	if int64(len(data)) > limit {
		return nil, a.refuse(0, "source-size-limit", "the file is larger than "+mebibytes(limit), "Split it, or move its data to another file.")
	}
	return data, nil
}

// refuse returns one fault of the whole file, under the code for its kind.
func (a Asset) refuse(line int, code, message, remedy string) error {
	exit := diag.InvalidFlagValue
	switch a.Kind {
	case Workflows:
		exit = diag.WorkflowSourceInvalid
	case Tasks:
		exit = diag.TaskSourceInvalid
	default:
	}
	return diag.FromDiagnostics(exit, []diag.Diagnostic{{Path: a.Path(), Line: line, Code: code, Message: message, Remedy: remedy}})
}

func unreadable(path string, err error) error {
	if diag.CodeOf(err) != "" {
		return err
	}
	return diag.Errorf(diag.FileNotFound, "cannot read %s: %w", path, err)
}

func firstInvalidLine(text string) int {
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			break
		}
	}
	return number
}

func mebibytes(n int64) string { return fmt.Sprintf("%d MiB", n>>20) }
