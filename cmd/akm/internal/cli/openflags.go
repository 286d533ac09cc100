package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
)

// onlyWith annotates a flag whose name is common among params, with the values
// that make it akm's own after the target.
const onlyWith = "only-with"

// acceptOpenFlags makes run the body of cmd, which then takes any flag after
// its first argument: --name value, --name=value or --name. They reach run in
// order, repeats included. --param name=value passes one whose name is taken.
func (a *akm) acceptOpenFlags(cmd *cobra.Command, run func(cmd *cobra.Command, args []string, open []app.Flag) error) {
	cmd.Flags().StringArray("param", nil, "pass `name=value`, where the name is also one of these flags")
	cmd.DisableFlagParsing, cmd.Args = true, cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		own, late, open, err := splitOpenFlags(cmd, words)
		if err != nil {
			a.recoverFormat()
			return err
		}
		cmd.DisableFlagParsing, a.lateFlags = false, late
		if err := cmd.ParseFlags(own); err != nil {
			return a.flagError(cmd, err)
		}
		if cmd.Flags().Changed("help") {
			return pflag.ErrHelp
		}
		args := cmd.Flags().Args()
		if err := checkArguments(cmd, args); err != nil {
			return err
		}
		if err := a.checkFlags(cmd, args); err != nil {
			return err
		}
		return run(cmd, args, open)
	}
}

// splitOpenFlags also returns, as late, the names of cmd's own flags that follow the target.
func splitOpenFlags(cmd *cobra.Command, words []string) (own, late []string, open []app.Flag, err error) {
	flags := cmd.Flags()
	afterTarget := false
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "--" {
			return append(own, words[i:]...), late, open, nil
		}
		long, isLong := strings.CutPrefix(word, "--")
		if !isLong {
			afterTarget = afterTarget || !strings.HasPrefix(word, "-")
			own = append(own, word)
			continue
		}
		name, value, hasValue := strings.Cut(long, "=")
		declared := flags.Lookup(name)
		if declared != nil && afterTarget && declared.Annotations[onlyWith] != nil {
			given := value
			if !hasValue && i+1 < len(words) {
				given = words[i+1]
			}
			if !slices.Contains(declared.Annotations[onlyWith], given) {
				declared = nil
			}
		}
		if declared != nil && name != "param" {
			if own = append(own, word); afterTarget {
				late = append(late, name)
			}
			if !hasValue && declared.NoOptDefVal == "" && i+1 < len(words) {
				i++
				own = append(own, words[i])
			}
			continue
		}
		if !hasValue && i+1 < len(words) && !isFlag(flags, words[i+1]) {
			i++
			value, hasValue = words[i], true
		}
		switch {
		case name == "param":
			if name, value, hasValue = strings.Cut(value, "="); !hasValue || name == "" {
				return nil, nil, nil, usageError(cmd, diag.InvalidFlagValue, "--param takes name=value.")
			}
		case !afterTarget || name == "":
			return nil, nil, nil, usageError(cmd, diag.UnknownFlag, "unknown flag: --%s (params and inputs go after the target)", name)
		case !hasValue:
			value = "true"
		}
		open = append(open, app.Flag{Name: name, Value: value, Bare: !hasValue})
	}
	return own, late, open, nil
}

// isFlag tells a flag from a value, such as -5, that only starts with a dash.
func isFlag(flags *pflag.FlagSet, word string) bool {
	return strings.HasPrefix(word, "--") || len(word) == 2 && word[0] == '-' && flags.ShorthandLookup(word[1:]) != nil
}
