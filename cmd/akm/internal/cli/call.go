package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"akm/assets"
	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/ir"
)

// callFlags are the flags that `command run` and `agent` share.
type callFlags struct {
	ir.Flags
	timeout             string
	dryRun, showRequest bool
}

func (c *callFlags) declare(flags *pflag.FlagSet) {
	flags.Var((*nonEmpty)(&c.Engine), "engine", "a configured engine, or a platform such as claude or codex")
	flags.Var((*nonEmpty)(&c.Model), "model", "a model alias such as fast, or an exact id")
	flags.Var((*nonEmpty)(&c.Cwd), "cwd", "the `directory` that the engine works in")
	flags.StringVar(&c.timeout, "timeout-ms", "", "stop the engine after `n` milliseconds")
	flags.BoolVar(&c.dryRun, "dry-run", false, "resolve and authorize, but run nothing")
	flags.BoolVar(&c.showRequest, "show-request", false, "with --dry-run, show the prompt, persona and model too")
}

func (c *callFlags) check(cmd *cobra.Command) error {
	if c.showRequest && !c.dryRun {
		return usageError(cmd, diag.InvalidFlagValue, "--show-request needs --dry-run.")
	}
	if cmd.Flags().Changed("timeout-ms") {
		ms, err := assets.ParseTimeout(c.timeout)
		if err != nil {
			return usageError(cmd, diag.InvalidFlagValue, "--timeout-ms %w.", err)
		}
		c.TimeoutMs = &ms
	}
	return nil
}

// nonEmpty is a string flag that refuses a blank value.
type nonEmpty string

func (*nonEmpty) Type() string { return "string" }

func (f *nonEmpty) String() string { return string(*f) }

func (f *nonEmpty) Set(value string) error {
	if *f = nonEmpty(value); strings.TrimSpace(value) == "" {
		return errors.New("it is empty")
	}
	return nil
}

// send explains a call, and sends it unless this is a dry run.
func (a *akm) send(ctx context.Context, c callFlags, call app.Call) error {
	a.explain(call.Explained)
	if c.showRequest {
		call.Explained.Request = new(call.Request().Normalized())
	}
	if c.dryRun {
		return a.print(withText(call.Explained, writeDryRun))
	}
	reply, status, err := interruptible(ctx, func(ctx context.Context) (app.Reply, error) { return a.app().Send(ctx, call) })
	result := withText(reply, func(w io.Writer, r app.Reply) { writeOutput(w, r.Stdout) })
	if err != nil || reply.OK {
		return a.finish(result, false, err)
	}
	if a.format() == "text" {
		a.say(red, "error:", fmt.Sprintf("%s [%s]\n%s", reply.Error, reply.Reason, indented(wording.Advice(reply.Next...))))
	}
	return a.printAndExit(result, max(status, 1))
}

// writeOutput ends what a model or a task gave, if anything, with a newline.
func writeOutput(w io.Writer, text string) {
	if text != "" {
		fmt.Fprintln(w, strings.TrimSuffix(text, "\n"))
	}
}
