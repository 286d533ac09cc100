package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"akm/internal/cron"
	"akm/internal/diag"
	"akm/resolver"
)

const maxNextTimes = 10_000

type nextResult struct {
	Ref     string      `json:"ref"`
	Enabled bool        `json:"enabled"`
	Times   []time.Time `json:"times"`
}

func (a *akm) taskNextCommand() *cobra.Command {
	var bundle, from string
	var count int
	cmd := &cobra.Command{
		Use:   "next <task>",
		Short: "Show when a task or a YAML workflow is next due",
		Example: `  akm task next backup
  akm task next backup --from 2027-03-13T00:00:00Z --count 3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if count < 1 || count > maxNextTimes {
				return usageError(cmd, diag.InvalidFlagValue, "--count must be between 1 and %d.", maxNextTimes)
			}
			after := time.Now()
			if cmd.Flags().Changed("from") {
				var ok bool
				if after, ok = parseLocalTime(from); !ok {
					return usageError(cmd, diag.InvalidFlagValue, "--from takes a time such as 2027-03-14, 2027-03-14T09:00 or 2027-03-14T09:00:00Z.")
				}
			}
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			asset, err := locateScheduled(resolver.New(cfg), args[0], bundle)
			if err != nil {
				return err
			}
			entries, err := resolver.Bindings(asset)
			if err != nil {
				return err
			}
			result := nextResult{Ref: asset.Ref(), Enabled: slices.Contains(cfg.Scheduler.Enabled, asset.Ref())}
			if result.Times, err = comingTimes(entries, after.Local(), count); err != nil {
				return err
			}
			return a.print(result)
		},
	}
	declareTaskBundle(cmd, &bundle)
	cmd.Flags().StringVar(&from, "from", "", "list the times after this `time` (default: now)")
	cmd.Flags().IntVar(&count, "count", 5, "list `n` times")
	return cmd
}

func parseLocalTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// comingTimes gives each time in its own schedule's zone, and once.
func comingTimes(entries []resolver.Binding, after time.Time, count int) ([]time.Time, error) {
	times := []time.Time{}
	for _, entry := range entries {
		schedule, err := cron.Parse(entry.Cron)
		if err != nil {
			return nil, err
		}
		// RFC 3339 has four digits for the year.
		for n, due := 0, schedule.Next(after); n < count && !due.IsZero() && due.Year() <= 9999; n, due = n+1, schedule.Next(due) {
			times = append(times, due)
		}
	}
	slices.SortStableFunc(times, time.Time.Compare)
	times = slices.CompactFunc(times, time.Time.Equal)
	return times[:min(count, len(times))], nil
}

func (r nextResult) writeText(w io.Writer) {
	for _, due := range r.Times {
		fmt.Fprintln(w, due.Format("Mon 2006-01-02 15:04 MST"))
	}
	if len(r.Times) == 0 {
		fmt.Fprintf(w, "%s has no schedule.\n", r.Ref)
	} else if !r.Enabled {
		fmt.Fprintf(w, "It will not fire until you run `akm task enable %s`.\n", r.Ref)
	}
}
