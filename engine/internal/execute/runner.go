package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"akm/internal/opt"
	"akm/ir"
	"akm/ir/github"
	"akm/lowering"
)

// overdue is the cause of a context that ended when the time of a job ran out.
type overdue string

func (o overdue) Error() string { return string(o) }

// runInJob is Run inside a GitHub-shaped job.
func (e *Executor) runInJob(ctx context.Context, job Job) Result {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(job.InJob.LeftMs)*time.Millisecond, overdue(job.InJob.Overdue))
	defer cancel()
	if job.Overlay != nil {
		var overlay ir.Overlay
		if err := json.Unmarshal(job.Overlay, &overlay); err != nil {
			return Result{Failure: ir.ReasonSpawnFailed, Detail: "reading what was computed for the step: " + err.Error(), Output: textOutput("")}
		}
		job.Request, job.computed = e.overlaid(job.Request, overlay), overlay.Env
	}
	return e.run(ctx, job)
}

// overlaid returns a request with what was computed for it. The request is shared, and stays as it is.
func (e *Executor) overlaid(r ir.Request, o ir.Overlay) ir.Request {
	r.Exec, r.Prompt = cmp.Or(o.Exec, r.Exec), o.Fill(r.Prompt)
	if o.TimeoutMs > 0 {
		r.TimeoutMs = opt.Of(o.TimeoutMs)
	}
	env := map[string]string{}
	maps.Copy(env, r.Env)
	maps.Copy(env, o.Env)
	if len(o.Path) > 0 {
		rest := cmp.Or(env["PATH"], e.host.all["PATH"])
		env["PATH"] = strings.TrimSuffix(strings.Join(append(o.Path, rest), ":"), ":")
	}
	r.Env = env
	r.EnvAssets = slices.DeleteFunc(slices.Clone(r.EnvAssets), func(asset ir.EnvAsset) bool {
		return asset.IsSecret && slices.ContainsFunc(asset.Keys, func(name string) bool { _, replaced := o.Env[name]; return replaced })
	})
	return r
}

// hasRunner reports whether the attempt is a program that gets what GitHub's runner gives a step.
func (a *attempt) hasRunner() bool {
	return a.InJob != nil && a.InJob.Job != "" && a.Request.Exec != nil
}

// temp is the job's $RUNNER_TEMP. On a queue's worker it is among the system's temporary files.
func (a *attempt) temp() string {
	if filepath.IsAbs(a.InJob.Temp) {
		return a.InJob.Temp
	}
	return filepath.Join(sharedTemp(), filepath.Join("/", a.InJob.Temp))
}

func sharedTemp() string { return filepath.Join(tempDir(), fmt.Sprint("akm-jobs-", os.Geteuid())) }

func (a *attempt) makeTemp() error {
	if !filepath.IsAbs(a.InJob.Temp) {
		// Its name is known to all users, so another may have made it first.
		if _ = os.Mkdir(sharedTemp(), 0o700); !ownDir(sharedTemp()) {
			return fmt.Errorf("%s is not a directory of this user's, so it cannot hold $RUNNER_TEMP: remove it, or set TMPDIR", sharedTemp())
		}
	}
	if err := os.MkdirAll(a.temp(), 0o700); err != nil {
		return fmt.Errorf("creating $RUNNER_TEMP: %w", err)
	}
	return nil
}

// rootOf splits an absolute working directory, which may be in $RUNNER_TEMP as well as in the run's directory.
func (a *attempt) rootOf(dir string) (root, inside string) {
	for _, root := range []string{a.temp(), a.dir} {
		if inside, err := filepath.Rel(root, dir); err == nil && filepath.IsLocal(inside) {
			return root, inside
		}
	}
	return a.dir, dir
}

// runnerVariables returns those that GitHub's runner sets, and that are true here.
func (a *attempt) runnerVariables() variables {
	system, arch := github.Platform()
	env := variables{
		"GITHUB_WORKSPACE": cmp.Or(a.InJob.Workspace, absolute(a.Request.Context.Dir)), "GITHUB_RUN_ID": a.RunID,
		"GITHUB_JOB": a.InJob.Job, "GITHUB_WORKFLOW": a.InJob.Workflow, "GITHUB_EVENT_NAME": a.InJob.Event,
		"RUNNER_TEMP": a.temp(), "RUNNER_OS": system, "RUNNER_ARCH": arch,
	}
	for _, name := range outputFiles {
		env[name] = exportFile(a.private, name)
	}
	return env
}

// runOnRunner is runExec with the runner's variables and output files. A variable that the file sets wins.
func (a *attempt) runOnRunner(ctx context.Context, p *lowering.Process, bound variables) error {
	a.hasExportFiles = true
	for _, name := range outputFiles {
		if err := writeFile(exportFile(a.private, name), nil, 0o600); err != nil {
			return err
		}
	}
	env := a.runnerVariables()
	env["CI"] = "true"
	maps.Copy(env, bound)
	failed := a.runExec(ctx, p, env)
	return cmp.Or(failed, a.readExports())
}
