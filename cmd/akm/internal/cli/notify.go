package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
)

func (a *akm) notifyCommand() *cobra.Command {
	group := &cobra.Command{Use: "notify", Short: "Test and deliver notifications", Example: "  akm notify test"}
	group.AddCommand(&cobra.Command{
		Use:   "test",
		Short: "Send a test message to each receiver",
		Long: `Send a test message to each receiver under "notify" in the config, whatever its
"on" is. Each is tried once. The exit status is 1 if one does not take it.`,
		Example: "  akm notify test",
		RunE: func(cmd *cobra.Command, _ []string) error {
			trials, exit, err := interruptible(cmd.Context(), a.app().TestNotify)
			if exit != 0 {
				return exitStatus(exit)
			}
			return a.finish(withText(trials, writeTrials), trials.Failed(), err)
		},
	}, &cobra.Command{
		Use:   "deliver",
		Short: "Deliver the notifications that are pending",
		Long: `Deliver the notifications that are pending, and those of the runs under way.

Each run, each firing and "akm serve" start this in the background when it is needed.
It ends when nothing is left, or at once if another is at work. The exit status is 1
if a receiver then still lacks a message that it failed to take.`,
		Example: "  akm notify deliver",
		RunE: func(cmd *cobra.Command, _ []string) error {
			done, exit, err := interruptible(cmd.Context(), func(ctx context.Context) (app.Deliveries, error) {
				return a.app().DeliverNotifications(ctx, a.logger())
			})
			if exit != 0 {
				return exitStatus(exit)
			}
			return a.finish(withText(done, writeDeliveries), done.Backlog != nil, err)
		},
	})
	return group
}

func writeTrials(w io.Writer, r app.NotifyTrials) {
	rows := [][]string{{"RECEIVER", "ON", "RESULT"}}
	for _, trial := range r.Receivers {
		rows = append(rows, []string{trial.Receiver, strings.Join(trial.On, ", "), cmp.Or(trial.Error, "delivered")})
	}
	writeTable(w, rows)
}

func writeDeliveries(w io.Writer, r app.Deliveries) {
	fmt.Fprintf(w, "Delivered %s.\n", wording.Count(r.Delivered, "message"))
	for _, line := range r.Backlog {
		fmt.Fprintln(w, line)
	}
}
