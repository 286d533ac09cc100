package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app/retention"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

func (a *akm) journalPruneCommand() *cobra.Command {
	var olderThan string
	var yes, scheduled bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old runs that are over",
		Long: `Delete completed, failed and imported runs that have not changed for some time,
with their blobs, logs and task logs. Active and blocked runs are spared, and forks
keep all that they reused. Rows of "akm task history" of that age go too.
Without --yes it only lists them.

To have this done for you, set journal.retention in the config.`,
		Example: `  akm journal prune --older-than 30d
  akm journal prune --older-than 30d --yes`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if scheduled && olderThan != "" {
				return usageError(cmd, diag.InvalidFlagValue, "--scheduled takes its age from journal.retention, so leave out --older-than.")
			} else if scheduled {
				return a.applyRetention(cmd.Context())
			}
			if olderThan == "" {
				return usageError(cmd, diag.MissingArgument, "--older-than is required, such as --older-than 30d.")
			}
			before, err := parseSince(olderThan, time.Now())
			if err != nil {
				return usageError(cmd, diag.InvalidFlagValue, "--older-than takes an age such as 12h or 30d, or a date.")
			}
			dirs, err := a.app().Dirs()
			if err != nil {
				return err
			}
			result := pruneResult{DryRun: !yes, Before: before.UTC(), Runs: []view.Run{}}
			err = a.app().WithStore(cmd.Context(), nil, func(e *engine.Engine) (err error) {
				if yes {
					result.Runs, err = retention.Prune(cmd.Context(), e, dirs, before)
				} else {
					result.Runs, err = e.Prune(cmd.Context(), before, true)
				}
				return err
			})
			if err != nil {
				return err
			}
			return a.print(result)
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age` past which runs go, such as 30d")
	cmd.Flags().BoolVar(&yes, "yes", false, "delete them")
	cmd.Flags().BoolVar(&scheduled, "scheduled", false, "delete what is older than journal.retention, unless that was done in the last hour; needs no --yes")
	return cmd
}

// applyRetention is `journal prune --scheduled`.
func (a *akm) applyRetention(ctx context.Context) error {
	cfg, err := a.app().Config()
	if err != nil {
		return err
	}
	if cfg.Journal.Retention == 0 {
		return diag.Errorf(diag.InvalidFlagValue, "--scheduled needs journal.retention, which is not set.").
			WithHint("Set it, such as with `akm config set journal.retention 90d`, or give --older-than.")
	}
	result := pruneResult{Before: time.Now().Add(-cfg.Journal.Retention).Truncate(time.Millisecond).UTC(), Runs: []view.Run{}}
	err = a.app().WithStore(ctx, nil, func(e *engine.Engine) error {
		if due, err := retention.Due(ctx, e.Journal(), cfg); !due {
			result.NotDue = true
			return err
		}
		runs, err := retention.Apply(ctx, e, cfg, false)
		result.Runs = append(result.Runs, runs...)
		return err
	})
	if err != nil {
		return err
	}
	return a.print(result)
}

type pruneResult struct {
	DryRun bool       `json:"dryRun"`
	Before time.Time  `json:"before"`
	Runs   []view.Run `json:"runs"`
	// NotDue says that --scheduled looked at no run.
	NotDue bool `json:"notDue,omitempty"`
}

func (r pruneResult) writeText(w io.Writer) {
	if r.NotDue {
		fmt.Fprintln(w, "journal.retention was applied in the last hour, so nothing was done.")
		return
	}
	if len(r.Runs) == 0 {
		fmt.Fprintln(w, "No finished run is that old.")
		return
	}
	listResult{Runs: r.Runs}.writeText(w)
	if r.DryRun {
		fmt.Fprintf(w, "\nAdd --yes to delete %s.\n", wording.Count(len(r.Runs), "run"))
	} else {
		fmt.Fprintf(w, "\nDeleted %s.\n", wording.Count(len(r.Runs), "run"))
	}
}
