package cli

import (
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"akm/internal/diag"
	"akm/resolver"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.Hidden && (cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath())) {
			t.Errorf("%s needs a summary, and an example that runs it", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newAKM().rootCommand())
}

// parseOpen runs a command that takes open flags, and returns what it was given.
func parseOpen(line string) (a *akm, args []string, open []resolver.Flag, err error) {
	a = newAKM()
	cmd := &cobra.Command{Use: "try <ref> [param flags]"}
	cmd.Flags().Bool("new", false, "")
	cmd.Flags().String("timeout", "", "")
	a.acceptOpenFlags(cmd, func(_ *cobra.Command, gotArgs []string, gotOpen []resolver.Flag) error {
		args, open = gotArgs, gotOpen
		return nil
	})
	root := a.rootCommand()
	root.AddCommand(cmd)
	a.enforceUsage(root)
	root.SetArgs(strings.Fields(line))
	err = root.Execute()
	return a, args, open, err
}

func TestUndeclaredFlagsAreCollectedBesideDeclaredOnes(t *testing.T) {
	a, args, open, err := parseOpen("--format yaml try --new x --tag a --tag=b=c --n -5 --fast -q --timeout 5s --param new=1 --empty= --last")
	if err != nil {
		t.Fatal(err)
	}
	want := []resolver.Flag{
		{Name: "tag", Value: "a"}, {Name: "tag", Value: "b=c"}, {Name: "n", Value: "-5"}, {Name: "fast", Value: "true", Bare: true},
		{Name: "new", Value: "1"}, {Name: "empty"}, {Name: "last", Value: "true", Bare: true},
	}
	if !reflect.DeepEqual(open, want) || !reflect.DeepEqual(args, []string{"x"}) {
		t.Errorf("got %v and %v", args, open)
	}
	if a.flags.format.value != "yaml" || !a.flags.quiet {
		t.Errorf("global flags were lost: %+v", a.flags)
	}
}

func TestMisusedOpenFlagsHaveUsageCodes(t *testing.T) {
	for line, want := range map[string]diag.Code{
		"try":                diag.MissingArgument,
		"try x --timeout":    diag.MissingArgument,
		"try x y":            diag.InvalidFlagValue,
		"try x --param a":    diag.InvalidFlagValue,
		"try x --format xml": diag.InvalidFlagValue,
		"try --tag a x":      diag.UnknownFlag,
		"try x -z":           diag.UnknownFlag,
	} {
		if _, _, _, err := parseOpen(line); diag.CodeOf(err) != want {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
