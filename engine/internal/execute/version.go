package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"akm/engine/internal/proctree"
	"akm/ir"
	"akm/lowering"
)

const (
	// versionLife bounds how long an answer is trusted, since a shim's own file stays
	// the same when the program behind it is upgraded.
	versionLife = 5 * time.Minute
	// versionTimeout applies to attempts that have no timeout of their own, too.
	versionTimeout = time.Minute
)

// versions holds what programs printed of their versions.
type versions struct {
	mu    sync.Mutex
	known map[string]*version
}

type version struct {
	expires time.Time
	// turn has room for the one attempt that may read or set printed.
	turn    chan struct{}
	printed *string
}

func (v *versions) entry(key string) *version {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.known == nil {
		v.known = map[string]*version{}
	}
	if known := v.known[key]; known == nil || time.Now().After(known.expires) {
		v.known[key] = &version{expires: time.Now().Add(versionLife), turn: make(chan struct{}, 1)}
	}
	return v.known[key]
}

// programVersion returns what lowering must know of the engine's program, if anything.
func (a *attempt) programVersion(ctx context.Context, bound variables) (string, error) {
	argv := lowering.VersionArgv(*a.Request.Engine)
	if argv == nil {
		return "", nil
	}
	env := a.environment(bound, nil).entries(a.dir)
	path, err := proctree.LookPath(argv[0], env, a.dir)
	if err != nil {
		return "", err
	}
	file, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	v := a.executor.versions.entry(fmt.Sprint(path, argv, file.Size(), file.ModTime()))
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if v.printed == nil {
		printed, err := a.askProgram(ctx, proctree.Command{Argv: argv, Env: env, Dir: a.dir})
		if err != nil {
			a.result.Systemic = errors.Is(err, errExited)
			return "", fmt.Errorf("asking %s for its version: %w", argv[0], err)
		}
		v.printed = &printed
	}
	if err := lowering.CheckVersion(*v.printed); err != nil {
		a.result.Systemic = true
		return "", fail(ir.ReasonSpawnFailed, "engine %q cannot run: %v", a.Request.Engine.Name, err)
	}
	return *v.printed, nil
}

var errExited = errors.New("it exited")

// askProgram runs a command that answers at once, and returns the start of its output.
func (a *attempt) askProgram(ctx context.Context, command proctree.Command) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, versionTimeout, errors.New("it did not answer within "+versionTimeout.String()))
	defer cancel()
	stdout, lastErrors := head{limit: maxStderr}, tail{limit: maxStderr}
	stderr := a.secrets.Stream(lastErrors.add)
	command.Stdout, command.Stderr = &stdout, stderr
	exit, err := a.tree.Run(ctx, command)
	a.started = a.started || a.tree.Started()
	stderr.Flush()
	switch {
	case err != nil:
	case exit.Stopped:
		err = context.Cause(ctx)
	case exit.Code != 0:
		err = fmt.Errorf("%w with status %d: %s", errExited, exit.Code, lastErrors.text())
	}
	return string(stdout.data), err
}
