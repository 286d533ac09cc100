package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app/health"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/internal/lazy"
)

func (a *akm) healthCommand() *cobra.Command {
	var since string
	var noProbe bool
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Check the config, engines, models, bundles, journal and runs",
		Long: `Check the config, engines, models, bundles, journal and runs.
The exit status is 0 if all is well, 4 for a warning and 1 for a failure.`,
		Example: `  akm health
  akm health --since 7d --no-probe`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, err := parseSince(since, time.Now())
			if err != nil {
				return err
			}
			report, err := a.app().Health(cmd.Context(), from, !noProbe)
			if err != nil {
				return err
			}
			// The report says what is wrong with the config, so stderr need not.
			a.configNoted.Do(func() {})
			return a.printAndExit(withText(report, writeHealth), map[health.Status]int{health.Warn: 4, health.Fail: 1}[report.Status])
		},
	}
	cmd.Flags().StringVar(&since, "since", "24h", "where the failure rates start: an age such as 90m or 7d, a date, an RFC 3339 time, or epoch milliseconds")
	cmd.Flags().BoolVar(&noProbe, "no-probe", false, "contact no endpoint")
	return cmd
}

var ageInDays = lazy.Regexp(`^(\d{1,5})d$`)

// parseSince reads a point in the past: an age, a date, a time, or epoch milliseconds.
func parseSince(text string, now time.Time) (time.Time, error) {
	now = now.Truncate(time.Millisecond)
	if ms, err := strconv.ParseUint(text, 10, 47); err == nil {
		return time.UnixMilli(int64(ms)), nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if match := ageInDays().FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1]) // It is a few digits.
		return now.AddDate(0, 0, -days), nil
	}
	if t, ok := parseLocalTime(text); ok {
		return t, nil
	}
	return time.Time{}, diag.Errorf(diag.InvalidFlagValue, "--since %q is neither an age nor a time.", text).
		WithHint("Write it like 90m, 24h, 7d, 2026-01-31 or 2026-01-31T09:00:00Z.")
}

func writeHealth(w io.Writer, r health.Report) {
	for _, c := range slices.Concat(r.HardChecks, r.Advisories) {
		fmt.Fprintf(w, "%-7s  %-22s  %s\n", c.Status, c.Name, c.Message)
		if c.Evidence != nil {
			for _, problem := range c.Evidence.Problems {
				fmt.Fprintf(w, "         - %s\n", problem)
			}
		}
	}
	if len(r.Workers) > 0 {
		rows := [][]string{{"QUEUE", "MACHINE", "PID", "CONCURRENCY", "STATE", "ROOT"}}
		for _, worker := range r.Workers {
			state := map[bool]string{false: "serving", true: "draining"}[worker.Draining]
			rows = append(rows, []string{worker.Queue, worker.Machine, strconv.Itoa(worker.PID), strconv.Itoa(worker.Concurrency), state, worker.Root})
		}
		fmt.Fprintln(w)
		writeTable(w, rows)
	}
	m := r.Metrics
	fmt.Fprintf(w, "\nFailed since %s: %.0f%% of workflows, %.0f%% of tasks, %.0f%% of commands and agents.\nHealth: %s\n",
		wording.Minute(r.Since), 100*m.WorkflowFailRate, 100*m.TaskFailRate, 100*m.AgentFailureRate, r.Status)
}
