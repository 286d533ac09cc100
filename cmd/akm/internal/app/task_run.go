package app

import (
	"context"

	"akm/assets/task"
	"akm/cmd/akm/internal/app/timetable"
	"akm/engine"
	"akm/engine/view"
	"akm/resolver"
	"akm/scheduler"
)

// TaskRequest names a task by id, ref or path, and gives its inputs.
type TaskRequest struct {
	Name, Bundle string
	Inputs       []Flag
}

func (a *App) freezeTask(r TaskRequest) (*resolver.TaskRun, error) {
	res, asset, err := a.locateTask(r.Name, r.Bundle)
	if err != nil {
		return nil, err
	}
	return res.FreezeTask(asset, r.Inputs)
}

// PreviewTask resolves a task and checks its inputs, but runs nothing. It returns
// the plan if the task uses a workflow, and else the call.
func (a *App) PreviewTask(r TaskRequest, detail PlanDetail) (*PlanView, *DryRun, error) {
	task, err := a.freezeTask(r)
	if err != nil {
		return nil, nil, err
	} else if task.Resolution == nil {
		plan, err := describePlan(task.Plan, detail)
		plan.DryRun, plan.Warnings = true, append([]string{}, task.Warnings...)
		return &plan, nil, err
	}
	call := explain(task.Resolution)
	if call.Shape, call.Warnings = "task-dry-run", task.Warnings; detail.Requests {
		call.Request = withoutSecretEnv(task.Resolution.Request.Normalized())
	}
	return nil, &call, nil
}

// StartTask creates a run of a task and its row in the history, and hands the run to drive.
func (a *App) StartTask(ctx context.Context, r TaskRequest, drive func(TaskRun) error) error {
	task, err := a.freezeTask(r)
	if err != nil {
		return err
	}
	a.warn(task.Warnings...)
	scope, err := a.Scope()
	if err != nil {
		return err
	}
	return a.toDrive().WithEngine(ctx, func(e *engine.Engine) error {
		firing, err := scheduler.New(scheduler.Options{
			Journal: e.Journal(),
			Start: func(ctx context.Context, _ scheduler.Binding, id string) error {
				return e.Submit(ctx, engine.Submission{ID: id, Plan: task.Plan, Params: task.Params, Scope: scope})
			},
			// This only trims the runs that may overlap. An active run stays, since it may be about to get its driver.
			Live: func(ctx context.Context, id string) (bool, error) {
				run, err := e.Outline(ctx, id)
				if unreadableRun(err) {
					return false, nil
				}
				return run.Status == view.Active, err
			},
		}).StartNow(ctx, scheduler.Binding{Ref: task.Source.Asset.Ref(), Inputs: timetable.Inputs(task.Source.Inputs, r.Inputs)})
		if err != nil {
			return err
		}
		return drive(TaskRun{a.On(e), task, firing.Run})
	})
}

// TaskRun is a run of a task that has been created, and is yet to be driven.
type TaskRun struct {
	app  *App
	task *resolver.TaskRun
	id   string
}

// Kind says what the task runs.
func (t TaskRun) Kind() task.TargetKind { return t.task.Source.Target.Kind }

// TaskWatcher follows a TaskRun.
type TaskWatcher struct {
	engine.Watcher
	engine.Aborting
	// Output, if set, is given what the run's processes print.
	Output func(engine.Output)
}

func taskDrive(task *resolver.TaskRun) engine.Drive {
	return engine.Drive{MaxSteps: task.MaxSteps, MaxRetries: task.MaxRetries, Timeout: task.Timeout}
}

// Drive drives the run and writes its log. If ctx ends, the run stops and Drive still returns its outcome.
func (t TaskRun) Drive(ctx context.Context, w TaskWatcher) (o TaskOutcome, err error) {
	reading := context.WithoutCancel(ctx)
	log := &taskLog{engine: t.app.Engine, run: t.id, path: t.app.taskLogPath(t.task.Source.ID, t.id), labelled: t.task.Resolution == nil, echo: w.Output}
	drive := taskDrive(t.task)
	drive.Watcher, drive.Aborting = w.Watcher, w.Aborting
	drive.Progress = func(u view.Update) {
		if log.follow(reading); w.Progress != nil {
			w.Progress(u)
		}
	}
	o.Report, err = t.app.Engine.Continue(ctx, t.id, drive)
	if err := log.finish(reading); err != nil {
		t.app.warnf("the log is incomplete, but `akm workflow logs %s` has all of it: %v", t.id, err)
	}
	if err != nil {
		return o, err
	}
	if o.Result, err = t.app.describeTaskRun(reading, t.task.Source.ID, o.Report); err != nil {
		return o, err
	}
	o.Run, err = o.Report.Run(reading)
	o.OK, o.RunID, o.Warnings, o.Next = o.Result.Status == string(view.Completed), t.id, t.task.Warnings, o.Run.Next
	return o, err
}
