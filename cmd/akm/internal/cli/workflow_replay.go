package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
)

func (a *akm) workflowReplayCommand() *cobra.Command {
	var until int
	cmd := &cobra.Command{
		Use:   "replay <run-or-file>",
		Short: "Verify a run and derive every decision again, executing nothing",
		Long: `Verify a run's hash chain and blobs, fold its events, and check that each
recorded decision follows from the events before it. Nothing is executed.

It exits 1 and names the first bad record if the run is damaged.`,
		Example: `  akm workflow replay 01JFY3Q8
  akm workflow replay run.jsonl --until 12`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withReplay(ctx, args[0], func(replay *engine.Replay) (err error) {
				result, report := replayResult{Replay: replay, Until: until}, replay.Report
				if cmd.Flags().Changed("until") {
					if report, err = replay.After(ctx, until); err != nil {
						return err
					}
				}
				if result.statusResult, err = a.describeStatus(ctx, report, false); err != nil {
					return err
				}
				return a.print(result)
			})
		},
	}
	cmd.Flags().IntVar(&until, "until", 0, "show the run as it stood after event `n`; show's timeline numbers them")
	return cmd
}

type replayResult struct {
	*engine.Replay
	Until int `json:"until,omitempty"`
	statusResult
}

func (r replayResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Verified %s and %s, and derived %d of %s again.\nHead %s\n\n",
		wording.Count(int(r.Records), "record"), wording.Count(r.Blobs, "blob"), r.Decisions, wording.Count(r.Events, "event"), r.Head)
	if r.Until > 0 {
		fmt.Fprintf(w, "After event %d:\n", r.Until)
	}
	r.writeSteps(w)
}
