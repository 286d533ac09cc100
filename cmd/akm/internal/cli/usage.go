package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"akm/internal/diag"
	"akm/internal/lazy"
)

// enforceUsage gives every way to misuse cmd, or a command under it, a coded error.
func (a *akm) enforceUsage(cmd *cobra.Command) {
	if !cmd.HasParent() {
		cmd.SetFlagErrorFunc(a.flagError)
		cmd.PersistentPreRunE = a.checkFlags
	}
	switch {
	case !cmd.Runnable():
		// The flags of an unknown subcommand are for the program that it is handed to.
		cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, a.runGroup
	case cmd.Args == nil && cmd.Name() != "help":
		cmd.Args = checkArguments
	}
	for _, sub := range cmd.Commands() {
		a.enforceUsage(sub)
	}
}

func (a *akm) checkFlags(cmd *cobra.Command, _ []string) error {
	a.title = cmd.CommandPath()
	if cmd.DisableFlagParsing {
		return nil
	}
	if err := cmd.ValidateRequiredFlags(); err != nil {
		return usageError(cmd, diag.MissingArgument, "%w", err)
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return usageError(cmd, diag.InvalidFlagValue, "%w", err)
	}
	return a.flags.check()
}

// runGroup is reached when the words after a group name none of its subcommands.
func (a *akm) runGroup(group *cobra.Command, args []string) error {
	var names []string
	for _, sub := range group.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	flags := group.Flags()
	flags.SetInterspersed(false)
	if err := flags.Parse(args); err != nil {
		return a.flagError(group, err)
	}
	hint := fmt.Sprintf("Use one of: %s. See `%s --help`.", strings.Join(names, ", "), group.CommandPath())
	switch {
	case flags.Changed("help"):
		return pflag.ErrHelp
	case flags.Changed("version"):
		_, err := fmt.Fprintln(a.stdout, version)
		return err
	case flags.NArg() == 0:
		return diag.Errorf(diag.MissingArgument, "`%s` needs a subcommand.", group.CommandPath()).WithHint("%s", hint)
	}
	name := group.CommandPath() + " " + flags.Arg(0)
	if err := handOver(name, a.args); err != nil {
		return err
	}
	a.recoverFormat()
	if meant := diag.Suggest(flags.Arg(0), names); meant != "" {
		hint = fmt.Sprintf("Did you mean `%s %s`? %s", group.CommandPath(), meant, hint)
	}
	return diag.Errorf(diag.UnknownCommand, "Unknown command `%s`.", name).WithHint("%s", hint)
}

// checkArguments holds args to the <required>, [optional] and [many...] of the Use line.
func checkArguments(cmd *cobra.Command, args []string) error {
	declared := argumentPattern().FindAllString(cmd.Use, -1)
	most := 0
	for _, name := range declared {
		if strings.HasSuffix(name, "flags]") || strings.HasPrefix(name, "[-") {
			continue
		}
		if name[0] == '<' && len(args) <= most {
			return usageError(cmd, diag.MissingArgument, "`%s` needs %s.", cmd.CommandPath(), name)
		}
		if strings.Contains(name, "...") {
			return nil
		}
		most++
	}
	if len(args) > most {
		return usageError(cmd, diag.InvalidFlagValue, "`%s` takes at most %d argument(s), and was given %d.", cmd.CommandPath(), most, len(args))
	}
	return nil
}

var argumentPattern = lazy.Regexp(`<[^>]+>(?:\.\.\.)?|\[[^\]]+\]`)

func usageError(cmd *cobra.Command, code diag.Code, format string, args ...any) *diag.Error {
	return diag.Errorf(code, format, args...).WithHint("Usage: %s. See `%s --help`.", cmd.UseLine(), cmd.CommandPath())
}

func (a *akm) flagError(cmd *cobra.Command, err error) error {
	a.recoverFormat()
	if _, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return usageError(cmd, diag.MissingArgument, "%w", err)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError(cmd, diag.InvalidFlagValue, "%w", err)
	}
	e := usageError(cmd, diag.UnknownFlag, "%w", err)
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if meant := diag.Suggest(unknown.GetSpecifiedName(), names); meant != "" {
		e.Hint = fmt.Sprintf("Did you mean --%s? %s", meant, e.Hint)
	}
	return e
}

// recoverFormat finds a --format that stands after the point where parsing stopped.
func (a *akm) recoverFormat() {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Var(&a.flags.format, "format", "")
	_ = flags.Parse(a.args) // The command line is already known to be wrong.
}
