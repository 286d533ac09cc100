package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/internal/atomicfile"
	"akm/internal/diag"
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
			ctx := cmd.Context()
			return a.withReplay(ctx, args[0], func(replay *engine.Replay) error {
				write := func(w io.Writer) error { return replay.Export(ctx, w) }
				if a.flags.output == "" {
					return write(a.stdout)
				}
				result, err := describeTransfer(cmd, replay, a.takeOutput())
				if err == nil {
					err = writeWhole(result.Path, write)
				}
				if err != nil {
					return err
				}
				return a.print(result)
			})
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
			ctx := cmd.Context()
			replay, err := engine.ReplayFile(ctx, args[0])
			if err != nil {
				return err
			}
			result, err := describeTransfer(cmd, replay, args[0])
			if err == nil {
				err = a.withEngine(ctx, func(e *engine.Engine) error { return e.Import(ctx, replay) })
			}
			if err != nil {
				return err
			}
			return a.print(result)
		},
	}
}

// takeOutput returns --output for a command that writes its own file there. The
// result then goes to stdout.
func (a *akm) takeOutput() (path string) {
	path, a.flags.output = a.flags.output, ""
	return path
}

// writeWhole leaves a private file at path only if write succeeds.
func writeWhole(path string, write func(io.Writer) error) error {
	err := atomicfile.Write(path, 0o600, write)
	if _, is := errors.AsType[*os.PathError](err); is && diag.CodeOf(err) == "" {
		return diag.Errorf(diag.InvalidFlagValue, "cannot write %s: %w", path, err)
	}
	return err
}

type transferResult struct {
	RunID string `json:"runId"`
	Path  string `json:"path"`
	*engine.Replay

	verb string
}

func describeTransfer(cmd *cobra.Command, replay *engine.Replay, path string) (transferResult, error) {
	run, err := replay.Report.Run(cmd.Context())
	return transferResult{RunID: run.ID, Path: path, Replay: replay, verb: cmd.Name()}, err
}

func (r transferResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Run %s was %sed: %s, %s.\nHead %s\n", r.RunID, r.verb, r.Path, wording.Count(int(r.Records), "record"), r.Head)
}
