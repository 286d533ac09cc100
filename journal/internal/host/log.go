package host

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"

	"akm/internal/diag"
	"akm/internal/logfile"
)

// logger writes the server's warnings and errors, and any panic, to host.log.
type logger struct {
	out        *log.Logger
	firstFatal atomic.Pointer[string]
}

func openLog(dir string) (*logger, error) {
	file, err := logfile.Open(logPath(dir))
	if err != nil {
		return nil, err
	}
	return &logger{out: log.New(file, "", log.LstdFlags|log.LUTC)}, debug.SetCrashOutput(file, debug.CrashOptions{})
}

func discardLog() *logger { return &logger{out: log.New(io.Discard, "", 0)} }

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any)  { l.out.Printf("warning: "+format, args...) }
func (l *logger) Errorf(format string, args ...any) { l.out.Printf("error: "+format, args...) }

// Fatalf is the only way in which the server says that it did not start.
func (l *logger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	l.firstFatal.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

func (l *logger) fatal() error {
	if message := l.firstFatal.Load(); message != nil {
		return errors.New(*message)
	}
	return nil
}

// Explain turns a failure to use the journal in dir into an error for the
// user. A host on a full disk can neither answer nor log, so it tries a write itself.
func Explain(dir string, err error) error {
	if diag.CodeOf(err) != "" {
		return err
	}
	cause := errors.Join(err, tryWrite(dir))
	switch {
	case errors.Is(cause, syscall.ENOSPC), errors.Is(cause, syscall.EDQUOT):
		return diag.Errorf(diag.JournalFailed, "cannot write to the journal in %s: disk full", dir).
			WithHint("Free some space. Nothing that was acknowledged is lost.")
	case errors.Is(cause, syscall.EROFS), errors.Is(cause, syscall.EACCES):
		return diag.Errorf(diag.JournalFailed, "cannot use the journal in %s: the directory is read-only or not yours: %w", dir, err).
			WithHint("Make it writable for this user, or choose another data directory.")
	default:
		return diag.Errorf(diag.JournalFailed, "cannot use the journal in %s: %w", dir, err).
			WithHint("The host's log, if it started, is %s.", logPath(dir))
	}
}

func tryWrite(dir string) error {
	f, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, 1<<20))
	return errors.Join(err, f.Sync(), f.Close(), os.Remove(f.Name()))
}
