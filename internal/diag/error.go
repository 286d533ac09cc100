package diag

import (
	"errors"
	"fmt"
	"strings"
)

// Code names a kind of error. Scripts depend on it, and it fixes the exit status.
type Code string

// The work failed, or something was not found: exit 1.
const (
	AssetNotFound   Code = "ASSET_NOT_FOUND"
	FileNotFound    Code = "FILE_NOT_FOUND"
	RunNotFound     Code = "WORKFLOW_NOT_FOUND"
	JournalDamaged  Code = "JOURNAL_DAMAGED"
	SchedulerFailed Code = "SCHEDULER_UNAVAILABLE"
	JournalFailed   Code = "JOURNAL_UNAVAILABLE"
)

// Bad usage or a bad source: exit 2.
const (
	UnknownCommand         Code = "UNKNOWN_COMMAND"
	UnknownFlag            Code = "UNKNOWN_FLAG"
	InvalidFlagValue       Code = "INVALID_FLAG_VALUE"
	MissingArgument        Code = "MISSING_REQUIRED_ARGUMENT"
	AlreadyExists          Code = "RESOURCE_ALREADY_EXISTS"
	PathEscape             Code = "PATH_ESCAPE_VIOLATION"
	InputBindingInvalid    Code = "INPUT_BINDING_INVALID"
	WorkflowSourceInvalid  Code = "WORKFLOW_SOURCE_INVALID"
	CompositionInvalid     Code = "COMPOSITION_INVALID"
	TaskSourceInvalid      Code = "TASK_SOURCE_INVALID"
	TaskVersionUnsupported Code = "TASK_SCHEMA_VERSION_UNSUPPORTED"
	RunStateInvalid        Code = "RUN_STATE_INVALID"
)

// Busy, try again: exit 75.
const (
	RunLeaseHeld Code = "RUN_LEASE_HELD"
	Contended    Code = "STATE_DB_CONTENDED"
	Incompatible Code = "INCOMPATIBLE_VERSION"
)

// Configuration: exit 78.
const (
	InvalidConfig        Code = "INVALID_CONFIG_FILE"
	NotAuthorized        Code = "EXECUTION_NOT_AUTHORIZED"
	BundleNotFound       Code = "STASH_DIR_NOT_FOUND"
	JournalMisconfigured Code = "JOURNAL_MISCONFIGURED"
)

// Exit returns the process's exit status for the code.
func (c Code) Exit() int {
	switch c {
	case AssetNotFound, FileNotFound, RunNotFound, JournalDamaged, JournalFailed, SchedulerFailed:
		return 1
	case RunLeaseHeld, Contended, Incompatible:
		return 75
	case InvalidConfig, NotAuthorized, BundleNotFound, JournalMisconfigured:
		return 78
	default:
		return 2
	}
}

// Error is a failure that the user can act on. Any other error is internal.
type Error struct {
	Code    Code
	Message string
	// Hint says what to do about it.
	Hint string
	// Diagnostics are the faults in files behind the error, if any.
	Diagnostics []Diagnostic
	cause       error
}

// Errorf returns an Error. As with fmt.Errorf, %w wraps a cause.
func Errorf(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// FromDiagnostics returns one error for all the faults, or nil if there is none.
func FromDiagnostics(code Code, faults []Diagnostic) error {
	if len(faults) == 0 {
		return nil
	}
	Sort(faults)
	lines := make([]string, len(faults))
	for i, d := range faults {
		lines[i] = d.Headline()
	}
	return &Error{Code: code, Message: strings.Join(lines, "\n"), Hint: faults[0].Remedy, Diagnostics: faults}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// CodeOf returns the code that err carries, or "" for an internal error.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Lines gives an error a line for each fault, with its remedy.
func Lines(err error) []string {
	e, ok := errors.AsType[*Error](err)
	if !ok || len(e.Diagnostics) == 0 && e.Hint == "" {
		return []string{err.Error()}
	}
	if len(e.Diagnostics) == 0 {
		return []string{strings.TrimSuffix(err.Error(), ".") + ". " + e.Hint}
	}
	lines := make([]string, len(e.Diagnostics))
	for i, d := range e.Diagnostics {
		lines[i] = strings.TrimSpace(d.Headline() + " " + d.Remedy)
	}
	return lines
}
