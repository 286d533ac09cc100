package api

import (
	"net/http"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/ir"
)

// run returns the run's name as the path has it, which only app.Serving may be given.
func (c *call) run() string { return c.request.PathValue(runID.Name) }

func (c *call) workflows() error {
	list, err := c.api.Workflows(c.text(search))
	return c.reply(http.StatusOK, list, err)
}

func (c *call) list() (err error) {
	q := app.ListQuery{Workflow: c.text(ofRef), State: c.text(inState), Limit: c.count(limit), AllScopes: c.flag(allScopes)}
	if kind := c.text(ofKind); kind != "all" {
		q.Kind = ir.Kind(kind)
	}
	if text := c.text(since); text != "" {
		if q.Since, err = time.Parse(time.RFC3339, text); err != nil {
			return invalid("since is not a time").WithHint("Write it like 2026-01-31T09:00:00Z, with %%2B for a plus sign.")
		}
	}
	list, err := c.api.Runs(c.ctx, q)
	return c.reply(http.StatusOK, list, err)
}

func (c *call) status() error {
	id, err := c.api.Find(c.ctx, c.run())
	if err != nil {
		return err
	}
	status, err := c.api.App().Status(c.ctx, app.StatusQuery{Run: id, Units: c.flag(withUnits), Outputs: app.AllOutputs})
	return c.reply(http.StatusOK, status, err)
}

type startBody struct {
	Ref    string `json:"ref" jsonschema:"A built-in workflow or one of a registered bundle, such as kit//workflows/review. A path is refused."`
	Params params `json:"params,omitempty" jsonschema:"Each must fit its schema as it is: 5 is a number, and \"5\" a string."`
}

func (c *call) start(body startBody) error {
	key, err := c.key(idempotencyKey)
	if err != nil {
		return err
	}
	return c.created(c.api.Start(c.ctx, app.ServedStart{Ref: body.Ref, Params: body.Params.flags(), Key: key}))
}

type forkBody struct {
	From     string `json:"from,omitempty" jsonschema:"Run this step again, and all after it."`
	Params   params `json:"params,omitempty" jsonschema:"These replace the parent's."`
	Refreeze bool   `json:"refreeze,omitempty" jsonschema:"Read today's sources and config."`
	Files    string `json:"files,omitempty" jsonschema:"What to do with the changes of the steps that run again: rewind or keep."`
	Worktree bool   `json:"worktree,omitempty" jsonschema:"Work in a git checkout of the fork's own."`
}

func (c *call) fork(body forkBody) error {
	key, err := c.key(idempotencyKey)
	if err != nil {
		return err
	}
	return c.created(c.api.Fork(c.ctx, app.ServedFork{
		Parent: c.run(), From: body.From, Params: body.Params.flags(), Refreeze: body.Refreeze, Files: body.Files, Worktree: body.Worktree, Key: key,
	}))
}

func (c *call) created(outcome app.Outcome, err error) error {
	if err != nil {
		return err
	}
	if c.writer.Header().Set("Location", base+"/runs/"+outcome.Run.ID); outcome.Repeated {
		return c.reply(http.StatusOK, outcome, nil)
	}
	return c.reply(http.StatusCreated, outcome, nil)
}

func (c *call) accepted(outcome app.Outcome, err error) error {
	return c.reply(http.StatusAccepted, outcome, err)
}

type resumeBody struct {
	MaxUnits   *int     `json:"maxUnits,omitempty" jsonschema:"Cap the whole run at this many attempts."`
	MaxTokens  *int64   `json:"maxTokens,omitempty" jsonschema:"Cap the whole run at this many tokens."`
	MaxCostUSD *float64 `json:"maxCostUsd,omitempty" jsonschema:"Cap the whole run at this many US dollars."`
}

func (c *call) resume(body resumeBody) error {
	var budget ir.Budget
	if !setCap(&budget.MaxUnits, body.MaxUnits) || !setCap(&budget.MaxTokens, body.MaxTokens) || !setCap(&budget.MaxCostUSD, body.MaxCostUSD) {
		return invalid("a cap must be a number above 0")
	}
	return c.accepted(c.api.Resume(c.ctx, c.run(), budget))
}

// setCap refuses a zero, which a Budget would take for no change.
func setCap[T int | int64 | float64](to, given *T) (ok bool) {
	if given != nil {
		*to = *given
	}
	return given == nil || *given > 0
}

type cancelBody struct{}

func (c *call) cancel(cancelBody) error {
	if _, err := c.api.Cancel(c.ctx, c.run()); err != nil {
		return err
	}
	return c.status()
}

type answerBody struct {
	Step    string `json:"step" jsonschema:"A path such as migrate[2]/confirm, or an id that only one waiting step has."`
	Comment string `json:"comment,omitempty" jsonschema:"A remark for the record, which later steps can read."`
	Asking  int    `json:"asking,omitempty" jsonschema:"The step's asking, as its status had it. The answer then goes to no later question, and a repeat changes nothing."`
}

func answer(approved bool) func(*call, answerBody) error {
	return func(c *call, body answerBody) error {
		return c.accepted(c.api.Answer(c.ctx, c.run(), engine.Answer{Step: body.Step, Approved: approved, Comment: body.Comment, Asking: body.Asking}))
	}
}

type signalBody struct {
	Name string  `json:"name" jsonschema:"The signal that a wait step names."`
	Data ir.JSON `json:"data,omitempty" jsonschema:"The step's output."`
}

func (c *call) signal(body signalBody) error {
	key, err := c.key(idempotencyKey)
	if err != nil {
		return err
	}
	signal := engine.Signal{Name: body.Name, Data: body.Data}
	signal.ID = app.SignalID(key, signal)
	return c.accepted(c.api.Signal(c.ctx, c.run(), signal))
}
