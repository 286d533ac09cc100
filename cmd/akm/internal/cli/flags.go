package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
)

type globalFlags struct {
	format, detail, shape choice
	output                string
	quiet, verbose        bool
	set                   *pflag.FlagSet
}

func (g *globalFlags) declare(flags *pflag.FlagSet) {
	g.set = flags
	g.format.allowed, g.detail.allowed, g.shape.allowed = app.Formats, app.DetailLevels, []string{"human", "agent"}
	flags.Var(&g.format, "format", "json, jsonl, yaml, text, md or html (default: text on a terminal, else json)")
	flags.StringVar(&g.output, "output", "", "write the result to this `file`")
	flags.Var(&g.detail, "detail", "brief, normal or full (default: brief)")
	flags.Var(&g.shape, "shape", "human, or agent for JSON even on a terminal (default: human)")
	flags.BoolVarP(&g.quiet, "quiet", "q", false, "print no warnings or progress")
	verbose := !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(os.Getenv("AKM_VERBOSE")))
	flags.BoolVar(&g.verbose, "verbose", verbose, "explain decisions on stderr")
	flags.Var(variableFlag("AKM_JOURNAL_URL"), "journal-url", "keep runs on the NATS cluster at this `url` (AKM_JOURNAL_URL)")
	flags.Var(variableFlag("AKM_JOURNAL_CREDS"), "journal-creds", "the cluster's credentials `file` (AKM_JOURNAL_CREDS)")
	flags.Var(variableFlag("AKM_JOURNAL_REPLICAS"), "journal-replicas", "keep `n` copies on the cluster (AKM_JOURNAL_REPLICAS; default: 3)")
}

// check runs before the command does, so that no work is done for a result that cannot be written.
func (g *globalFlags) check() error {
	for _, name := range []string{"journal-creds", "journal-replicas"} {
		if g.set.Changed(name) && os.Getenv("AKM_JOURNAL_URL") == "" {
			return diag.Errorf(diag.InvalidFlagValue, "--%s is for a cluster, and none is named.", name).WithHint("Add --journal-url, or set AKM_JOURNAL_URL.")
		}
	}
	if g.output == "" {
		return nil
	}
	if g.format.value == "jsonl" {
		return diag.Errorf(diag.InvalidFlagValue, "--output cannot be used with --format jsonl.").WithHint("Redirect stdout instead.")
	}
	if info, err := os.Stat(g.output); err == nil && info.IsDir() {
		return diag.Errorf(diag.InvalidFlagValue, "--output %s is a directory.", g.output).WithHint("Name a file.")
	}
	if info, err := os.Stat(filepath.Dir(g.output)); err != nil || !info.IsDir() {
		return diag.Errorf(diag.InvalidFlagValue, "--output %s is not in an existing directory.", g.output).WithHint("Create the directory first.")
	}
	return nil
}

// variableFlag is a flag that sets the variable of its name, so that the rows
// which "task sync" writes have it too.
type variableFlag string

func (variableFlag) String() string { return "" }

func (variableFlag) Type() string { return "string" }

func (v variableFlag) Set(value string) error { return os.Setenv(string(v), value) }

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}
