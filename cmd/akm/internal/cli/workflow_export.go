package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
)

func (a *akm) workflowExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export <run>",
		Short: "Write a run to one self-contained file",
		Long: `Write a run, with its blobs and logs, to the JSON Lines file that --output names,
or else to stdout. replay, show and diff read it with no journal.

It holds prompts, params and outputs in clear.`,
		Example: "  akm workflow export 01JFY3Q8 --output run.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			transfer, err := a.app().Export(cmd.Context(), args[0], a.takeOutput(), a.stdout)
			if transfer.Path == "" {
				return err
			}
			return a.finish(transferred(transfer, "exported"), false, err)
		},
	}
}

func (a *akm) workflowImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import <file>",
		Short: "Store an exported run, to read but never to execute",
		Long: `Verify an exported run and store it. It can be shown, replayed and compared, and
never executes: only "workflow fork --refreeze" goes on from it, with local sources.`,
		Example: "  akm workflow import run.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			transfer, err := a.app().Import(cmd.Context(), args[0])
			return a.finish(transferred(transfer, "imported"), false, err)
		},
	}
}

func transferred(transfer app.Transfer, verb string) readable {
	return withText(transfer, func(w io.Writer, r app.Transfer) {
		fmt.Fprintf(w, "Run %s was %s: %s, %s.\nHead %s\n", r.RunID, verb, r.Path, wording.Count(int(r.Records), "record"), r.Head)
	})
}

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
			var after *int
			if cmd.Flags().Changed("until") {
				after = &until
			}
			replayed, err := a.app().Replay(cmd.Context(), args[0], after, a.outputs(app.NoOutputs))
			return a.finish(withText(replayed, writeReplayed), false, err)
		},
	}
	cmd.Flags().IntVar(&until, "until", 0, "show the run as it stood after event `n`; show's timeline numbers them")
	return cmd
}

func writeReplayed(w io.Writer, r app.Replayed) {
	fmt.Fprintf(w, "Verified %s and %s, and derived %d of %s again.\nHead %s\n\n",
		wording.Count(int(r.Records), "record"), wording.Count(r.Blobs, "blob"), r.Decisions, wording.Count(r.Events, "event"), r.Head)
	if r.Until > 0 {
		fmt.Fprintf(w, "After event %d:\n", r.Until)
	}
	writeSteps(w, r.Status)
}
