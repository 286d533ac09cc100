package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// settings override the user's configuration in every command.
var settings = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false",
	"core.fsync=loose-object,reference", "core.fsyncMethod=fsync",
	"core.safecrlf=false", "core.ignoreStat=false", "submodule.recurse=false", "i18n.commitEncoding=UTF-8",
}

// cleared are the variables that would point git at another repository, as
// they do under a hook, or change how it reads arguments and writes patches.
var cleared = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_CONFIG", "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// command says where and how git runs. Its methods return changed copies.
type command struct {
	dir    string
	env    []string
	config []string
	stdin  io.Reader
	// locks are inherited, so that they are held until git ends even if akm is killed.
	locks []*os.File
}

func (c command) in(dir string) command { c.dir = dir; return c }

func (c command) input(text string) command { c.stdin = strings.NewReader(text); return c }

func (c command) with(config ...string) command {
	c.config = slices.Concat(c.config, config)
	return c
}

func (c command) holding(lock *os.File) command {
	c.locks = append(slices.Clip(c.locks), lock)
	return c
}

// as sets the author and the committer.
func (c command) as(email string) command {
	c.env = append(slices.Clip(c.env),
		"GIT_AUTHOR_NAME=akm", "GIT_COMMITTER_NAME=akm", "GIT_AUTHOR_EMAIL="+email, "GIT_COMMITTER_EMAIL="+email)
	return c
}

// onIndex uses the index in the given file in place of the real one. It is split, so that a
// write costs only what has changed. Git keeps the shared part beside the user's own, if they
// have one, so it is made once and none is ever deleted.
func (c command) onIndex(file string) command {
	c.env = append(slices.Clip(c.env), "GIT_INDEX_FILE="+file)
	return c.with("core.splitIndex=true", "splitIndex.maxPercentChange=100", "splitIndex.sharedIndexExpire=never",
		"core.sparseCheckout=false", "index.sparse=false", "core.untrackedCache=false")
}

func (c command) stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var argv []string
	for _, setting := range slices.Concat(settings, c.config) {
		argv = append(argv, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(argv, args...)...)
	cmd.Dir, cmd.ExtraFiles = c.dir, c.locks
	inherited := slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(cleared, name)
	})
	cmd.Env = slices.Concat(inherited, []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"}, c.env)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, stdout, &stderr
	// On this signal git removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	if _, buffered := stdout.(*bytes.Buffer); !buffered {
		// A pager may take any time to read the end of the output.
		cmd.WaitDelay = 0
	}
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("git %s in %s: %s (%w)", args[0], c.dir, bytes.TrimSpace(stderr.Bytes()), err)
	}
}

// text returns the output without its last newline, even if git fails.
func (c command) text(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	err := c.stream(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (c command) run(ctx context.Context, args ...string) error {
	_, err := c.text(ctx, args...)
	return err
}

// awaiting starts git before its input is known, so that its start-up overlaps other work.
// The function gives the input and returns the output. It must be called, and only its first call counts.
func (c command) awaiting(ctx context.Context, args ...string) func(input string) (string, error) {
	var out string
	var err error
	var running sync.WaitGroup
	stdin, feed := io.Pipe()
	c.stdin = stdin
	running.Go(func() {
		defer stdin.Close()
		out, err = c.text(ctx, args...)
	})
	return func(input string) (string, error) {
		_, _ = io.WriteString(feed, input) // If git has gone, err says why.
		feed.Close()
		running.Wait()
		return out, err
	}
}

// list returns the records of a command that was given -z.
func (c command) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := c.text(ctx, args...)
	return splitZ(out), err
}

// saidNo reports whether git ended with status 1, which is an answer and no failure.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

func splitZ(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

func joinZ(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, "\x00") + "\x00"
}

// literally appends paths to a command's arguments, as names and not patterns.
func literally(paths []string, args ...string) []string {
	args = append(args, "--")
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	return args
}
