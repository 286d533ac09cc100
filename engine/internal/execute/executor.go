package execute

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"akm/engine/internal/proctree"
	"akm/internal/crashpoint"
	"akm/internal/secret"
	"akm/ir"
	"akm/lowering"
)

// Executor runs attempts, any number at once.
type Executor struct {
	host     hostEnv
	scratch  scratch
	client   *http.Client
	servers  servers
	assets   assetCache
	versions versions
	// release is nil unless the executor is shared.
	release *Release
}

// New returns an Executor that gives attempts this process's environment as it
// is now. It touches no file until an attempt needs one.
func New() *Executor {
	return &Executor{host: newHostEnv(os.Environ()), client: newClient()}
}

// Close stops shared servers and removes scratch files. No Run may be under way.
func (e *Executor) Close() {
	e.servers.close()
	e.client.CloseIdleConnections()
	e.scratch.close()
}

// Run performs job. If ctx ends first, the attempt is stopped and fails as
// aborted. No process of a failed attempt is alive when Run returns.
func (e *Executor) Run(ctx context.Context, job Job) Result {
	if job.InJob != nil {
		return e.runInJob(ctx, job)
	}
	return e.run(ctx, job)
}

func (e *Executor) run(ctx context.Context, job Job) Result {
	if limit, ok := job.Request.Timeout(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, timeout(limit))
		defer cancel()
	}
	a := &attempt{Job: job, executor: e, tree: proctree.New(job.Token), secrets: e.host.secrets}
	if err := a.perform(ctx); err != nil {
		a.result.Failure, a.result.Detail = explain(ctx, err)
		if _, missing := errors.AsType[*proctree.ProgramError](err); missing {
			a.result.Systemic = true
		}
		if a.started {
			if err := a.tree.Kill(); err != nil {
				a.result.Detail += "\n" + err.Error()
			}
		}
		a.result.Detail = a.secrets.ScrubDiagnostic(strings.ToValidUTF8(a.result.Detail, "\ufffd"))
	}
	if a.result.Output == nil {
		a.result.Output = textOutput("")
	}
	a.result.Usage = a.spentBefore.Add(a.result.Usage)
	a.cleanUp()
	return a.result
}

// KillLeftovers returns once no process of these attempts is alive, and then
// removes their scratch files. It is for attempts whose
// worker has died.
func KillLeftovers(ctx context.Context, tokens ...string) error {
	if len(tokens) == 0 || crashpoint.Off(crashpoint.LeftoverKill) {
		return nil
	}
	roots := scratchRoots()
	if err := proctree.Kill(ctx, append(serverTokens(roots, tokens), tokens...)...); err != nil {
		return fmt.Errorf("killing what a lost attempt left running: %w", err)
	}
	crashpoint.At("driver.leftovers-killed")
	removeLostScratch(roots, tokens)
	return nil
}

// attempt is one Job under way.
type attempt struct {
	Job
	executor *Executor
	result   Result
	secrets  secret.Set
	tree     *proctree.Tree
	// started means that tree may have processes.
	started bool
	// eventsCut means that only the end of a harness's output was kept.
	eventsCut bool
	// streamed is the usage that a harness told of as it ran.
	streamed ir.Usage
	// spentBefore is what was used in a conversation that was given up, before the attempt started over.
	spentBefore ir.Usage
	// version is what the engine's program printed of its own, if it was asked.
	version string
	// keeper is set while an agent whose conversation can be taken up is at work.
	keeper *keeper

	// dir is the working directory.
	dir string
	// private is the attempt's scratch directory, which exists once hasPrivate is set.
	private    string
	hasPrivate bool
	context    *contextFile
	// hasExportFiles means that $GITHUB_OUTPUT and the files beside it exist.
	hasExportFiles bool
}

func (a *attempt) perform(ctx context.Context) error {
	if err := KillLeftovers(ctx, a.Supersedes...); err != nil {
		return err
	}
	a.noteWithheld()
	bound, err := a.readSecrets()
	if err != nil {
		return err
	}
	if a.Misfit != nil {
		return a.reshape(ctx, bound)
	}
	if err := a.enter(); err != nil {
		return err
	}
	if a.Request.Exec == nil {
		return a.talk(ctx, bound)
	}
	invocation, _, err := lowering.Lower(a.Request, lowering.Place{Dir: a.dir, Scratch: a.private})
	if err != nil {
		return err
	}
	if a.hasRunner() {
		return a.runOnRunner(ctx, invocation.Process, bound)
	}
	return a.runExec(ctx, invocation.Process, bound)
}

func (a *attempt) cleanUp() {
	if a.context != nil {
		a.executor.scratch.release(a.context)
	}
	if a.hasPrivate {
		removeAll(a.private)
	}
	if a.hasExportFiles {
		removeExportFiles(a.private)
	}
}

// failure is an error with its reason. Any other error is a failure to start.
type failure struct {
	reason ir.Reason
	detail string
}

func (f *failure) Error() string { return f.detail }

func fail(reason ir.Reason, format string, args ...any) error {
	return &failure{reason, fmt.Sprintf(format, args...)}
}

// timeout is the cause of a context that ended at the request's own limit.
type timeout time.Duration

func (t timeout) Error() string { return "timed out after " + time.Duration(t).String() }

func explain(ctx context.Context, err error) (ir.Reason, string) {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.reason, f.detail
	}
	if limit, ok := errors.AsType[timeout](context.Cause(ctx)); ok {
		return ir.ReasonTimeout, limit.Error()
	}
	if limit, ok := errors.AsType[overdue](context.Cause(ctx)); ok {
		return ir.ReasonTimeout, limit.Error()
	}
	if ctx.Err() != nil {
		return ir.ReasonAborted, "stopped before it finished"
	}
	return ir.ReasonSpawnFailed, err.Error()
}
