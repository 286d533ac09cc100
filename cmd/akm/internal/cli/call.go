package cli

import (
	"errors"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver"
)

// callFlags are the flags that `command run` and `agent` share.
type callFlags struct {
	agent, engine, model, cwd settingFlag
	timeout                   string
	dryRun, showRequest       bool
	// given is what the plan keeps of them.
	given ir.Flags
}

func (c *callFlags) declare(flags *pflag.FlagSet) {
	c.agent.mayBeEmpty = true
	flags.Var(&c.engine, "engine", "a configured engine, or a platform such as claude or codex")
	flags.Var(&c.model, "model", "a model alias such as fast, or an exact id")
	flags.Var(&c.cwd, "cwd", "the `directory` that the engine works in")
	flags.StringVar(&c.timeout, "timeout-ms", "", "stop the engine after `n` milliseconds")
	flags.BoolVar(&c.dryRun, "dry-run", false, "resolve and authorize, but run nothing")
	flags.BoolVar(&c.showRequest, "show-request", false, "with --dry-run, show the prompt, persona and model too")
}

// settingFlag is a flag that is a field of the cascade, omitted unless it is given.
type settingFlag struct {
	assets.Setting[string]
	mayBeEmpty bool
}

func (f *settingFlag) Type() string { return "string" }

func (f *settingFlag) String() string {
	value, _ := f.Value.Get()
	return value
}

func (f *settingFlag) Set(value string) error {
	if strings.TrimSpace(value) == "" && !f.mayBeEmpty {
		return errors.New("it is empty")
	}
	f.Value = opt.Of(value)
	return nil
}

// resolveCall resolves work with the flags as its nearest layer.
func (a *akm) resolveCall(cmd *cobra.Command, c *callFlags, work resolver.Work) (*resolver.Resolution, error) {
	if c.showRequest && !c.dryRun {
		return nil, usageError(cmd, diag.InvalidFlagValue, "--show-request needs --dry-run.")
	}
	c.given.Engine, c.given.Model, c.given.Cwd = c.engine.String(), c.model.String(), c.cwd.String()
	if agent, given := c.agent.Value.Get(); given {
		c.given.Agent = &agent
	}
	if cmd.Flags().Changed("timeout-ms") {
		ms, err := assets.ParseTimeout(c.timeout)
		if err != nil {
			return nil, usageError(cmd, diag.InvalidFlagValue, "--timeout-ms %w.", err)
		}
		c.given.TimeoutMs = &ms
	}
	return a.resolveWith(&c.given, work)
}

// resolveWith resolves work in the current directory, which it notes in flags.
func (a *akm) resolveWith(flags *ir.Flags, work resolver.Work) (*resolver.Resolution, error) {
	var current assets.Settings
	for setting, value := range map[*assets.Setting[string]]string{&current.Engine: flags.Engine, &current.Model: flags.Model, &current.Workspace: flags.Cwd} {
		if value != "" {
			setting.Value = opt.Of(value)
		}
	}
	if flags.Agent != nil {
		current.Agent.Value = opt.Of(*flags.Agent)
	}
	if flags.TimeoutMs != nil {
		current.TimeoutMs.Value = opt.Of(*flags.TimeoutMs)
	}
	cfg, err := a.app().Config()
	if err != nil {
		return nil, err
	}
	if flags.Dir, err = os.Getwd(); err != nil {
		return nil, diag.Errorf(diag.FileNotFound, "the current directory is gone: %w", err)
	}
	return resolver.New(cfg).Resolve(resolver.Call{Work: work, Current: current, Dir: flags.Dir})
}

// runCall explains a resolution, and runs it unless this is a dry run.
func (a *akm) runCall(cmd *cobra.Command, c *callFlags, resolved *resolver.Resolution, kind ir.Kind) error {
	explained := a.explain(resolved)
	if c.dryRun {
		if c.showRequest {
			explained.Request = new(resolved.Request.Normalized())
		}
		return a.print(explained)
	}
	plan := resolved.Plan(kind)
	plan.Flags = c.given
	return a.runOnce(cmd.Context(), plan)
}

// checkText refuses what the journal's JSON could not keep as it is.
func checkText(name, text string) error {
	if !utf8.ValidString(text) {
		return diag.Errorf(diag.InvalidFlagValue, "%s is not UTF-8 text.", name).WithHint("Convert it first, for example with iconv.")
	}
	return nil
}
