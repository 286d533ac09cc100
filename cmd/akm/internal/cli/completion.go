package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"akm/assets"
	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/terminal"
)

const (
	// completionTimeout keeps a journal that is out of reach from hanging the shell.
	completionTimeout = 10 * time.Second
	// maxRunsOffered are offered, out of the maxRunsSearched that changed last.
	maxRunsOffered, maxRunsSearched = 20, 500
)

// enableCompletion completes the arguments and flags of cmd, and of the commands
// under it, by what their usage calls them: <run>, <workflow>, --step and so on.
func (a *akm) enableCompletion(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// A flag that several commands share needs this once.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.complete(cmd, args, typed, flag)
		})
	})
	if !cmd.HasSubCommands() && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.complete(cmd, args, typed, nil)
		}
	}
	for _, sub := range cmd.Commands() {
		a.enableCompletion(sub)
	}
}

// completion is one press of Tab. It reports no error: what cannot be read offers nothing.
type completion struct {
	akm    *akm
	cmd    *cobra.Command
	args   []string
	typed  string
	offers []cobra.Completion
}

func (a *akm) complete(cmd *cobra.Command, args []string, typed string, flag *pflag.Flag) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	a.flags.quiet = true
	c := &completion{akm: a, cmd: cmd, args: args, typed: typed}
	if cmd.DisableFlagParsing {
		flag = c.parseOpenFlags()
	}
	var files bool
	switch declared := argumentPattern().FindAllString(cmd.Use, -1); {
	case flag != nil:
		files = c.flagValue(ctx, flag)
	case strings.HasPrefix(c.typed, "-"):
		c.params()
	case len(c.args) < len(declared):
		files = c.offer(ctx, strings.Trim(declared[len(c.args)], "<>[]."))
	default:
		files = strings.Contains(cmd.Use, "...")
	}
	if files && (c.offers == nil || strings.HasPrefix(c.typed, ".")) {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return c.offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// parseOpenFlags does what cobra leaves undone for a command that takes any
// flag. It returns the flag whose value is being typed, if there is one.
func (c *completion) parseOpenFlags() *pflag.Flag {
	flags := c.cmd.Flags()
	flags.AddFlagSet(c.cmd.InheritedFlags())
	var pending string
	if name, value, joined := strings.Cut(c.typed, "="); joined && strings.HasPrefix(name, "--") {
		pending, c.typed = name[2:], value
	} else if last := len(c.args) - 1; last >= 0 && !strings.HasPrefix(c.typed, "-") {
		name, long := strings.CutPrefix(c.args[last], "--")
		if flag := flags.Lookup(name); long && !strings.Contains(name, "=") && (flag == nil || flag.NoOptDefVal == "") {
			pending, c.args = name, c.args[:last]
		}
	}
	own, _, _, _ := splitOpenFlags(c.cmd, c.args)
	_ = flags.Parse(own) // The line is not finished yet.
	if c.args = flags.Args(); pending == "" {
		return nil
	}
	return cmp.Or(flags.Lookup(pending), &pflag.Flag{})
}

// flagValue reports whether a file's name will do too.
func (c *completion) flagValue(ctx context.Context, flag *pflag.Flag) (files bool) {
	if words, ok := flag.Value.(*choice); ok {
		c.addAll(words.allowed)
		return false
	}
	switch placeholder := flag.Name; placeholder {
	case "":
		return true
	case "status":
		c.addAll(app.RunStates)
		return false
	case "from", "from-run", "ref":
		placeholder, _ = pflag.UnquoteUsage(flag)
		fallthrough
	default:
		return c.offer(ctx, placeholder)
	}
}

// offer adds what a placeholder stands for, and reports whether a file's name will do too.
func (c *completion) offer(ctx context.Context, placeholder string) (files bool) {
	switch placeholder {
	case "run":
		c.runs(ctx)
		return false
	case "step":
		c.steps(ctx)
		return false
	case "signal":
		c.signals(ctx)
		return false
	case "param flags", "input flags":
		return false
	case "run-or-file", "a", "b":
		c.runs(ctx)
	case "workflow-or-run":
		// To "run" a run is rare, so ids are offered there only once one is begun.
		if c.assets(assets.Workflows); c.cmd.Name() != "run" || c.typed != "" {
			c.runs(ctx)
		}
	case "workflow":
		c.assets(assets.Workflows)
	case "task":
		c.assets(assets.Tasks)
	case "ref":
		c.assets(assets.Commands)
	case "agent", "agent-ref":
		c.assets(assets.Agents)
	}
	return true
}

func (c *completion) add(word, description string) {
	if strings.HasPrefix(word, c.typed) && !strings.ContainsFunc(word, unicode.IsControl) {
		if description = strings.Join(strings.Fields(terminal.Clean(description)), " "); description != "" {
			word = cobra.CompletionWithDesc(word, description)
		}
		c.offers = append(c.offers, word)
	}
}

func (c *completion) addAll(words []string) {
	for _, word := range words {
		c.add(word, "")
	}
}

// assets offers each asset once, in the spelling that has been begun.
func (c *completion) assets(kind assets.Kind) {
	list, _, _ := c.akm.app().Catalogue(kind)
	for _, asset := range list {
		spellings := []string{asset.Name, strings.TrimPrefix(asset.Name, string(kind)+"/"), asset.Ref()}
		if assets.IsPath(asset.Name) {
			spellings = []string{asset.File}
		}
		if i := slices.IndexFunc(spellings, func(s string) bool { return strings.HasPrefix(s, c.typed) }); i >= 0 {
			c.add(spellings[i], "")
		}
	}
}

// params offers the flags that the named workflow or task declares.
func (c *completion) params() {
	if len(c.args) == 0 || c.cmd.Name() != "run" {
		return
	}
	kind := assets.Workflows
	if c.cmd.Parent().Name() == "task" {
		kind = assets.Tasks
	}
	for _, name := range c.akm.app().ParamNames(kind, c.args[0]) {
		c.add("--"+name, "")
	}
}

// runs offers this project's latest runs that the command can act on.
func (c *completion) runs(ctx context.Context) {
	scope, err := c.akm.app().Scope()
	if err != nil || (c.typed != "" && c.typed[0] != '0') {
		return // An id begins with its time, and so with 0 for a thousand years.
	}
	_ = c.akm.app().WithStore(ctx, nil, func(e *engine.Engine) error {
		searched, before := 0, len(c.offers)
		for run, err := range e.Runs(ctx, scope, "") {
			if searched++; searched > maxRunsSearched || len(c.offers)-before == maxRunsOffered {
				break
			} else if err == nil && c.suits(run) {
				c.add(run.ID, run.Ref+", "+wording.RunState(run)+", "+run.CreatedAt.Local().Format("Jan 2 15:04"))
			}
		}
		if len(c.offers) > before {
			return nil
		}
		id, err := e.Find(ctx, c.typed)
		if err == nil {
			c.add(id, "")
		}
		return err
	})
}

func (c *completion) suits(run view.Run) bool {
	switch c.cmd.Name() {
	case "resume":
		return wording.Resumable(run) && !run.Imported
	case "run", "cancel", "approve", "reject", "signal":
		return run.Status == view.Active && !run.Imported
	case "abandon":
		return run.Status != view.Completed && !run.Imported
	default:
		return true
	}
}

// signals offers those that the run which the first argument names can take.
func (c *completion) signals(ctx context.Context) {
	names, _ := app.OnReport(ctx, c.akm.app(), c.args[0], func(report *view.Report) (names []string, _ error) {
		for step := range report.Plan().Steps() {
			if step.Wait != nil && step.Wait.Signal != "" {
				names = append(names, step.Wait.Signal)
			}
		}
		return names, nil
	})
	c.addAll(slices.Compact(slices.Sorted(slices.Values(names))))
}

// steps offers those of the run that the first argument names.
func (c *completion) steps(ctx context.Context) {
	if len(c.args) == 0 {
		return
	}
	answering := c.cmd.Name() == "approve" || c.cmd.Name() == "reject"
	steps, _ := app.OnReport(ctx, c.akm.app(), c.args[0], func(report *view.Report) ([]view.Step, error) { return report.Steps(), nil })
	for _, step := range steps {
		if !answering || step.Question != "" {
			c.add(step.ID, wording.StepState(step))
		}
	}
}
