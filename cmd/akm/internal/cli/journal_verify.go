package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
)

func (a *akm) journalVerifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check every block, replay every run, and exit 1 if any is damaged",
		Example: "  akm journal verify",
		RunE: func(cmd *cobra.Command, _ []string) error {
			result := verifyResult{Damaged: []engine.Damage{}}
			err := a.app().WithStore(cmd.Context(), nil, func(e *engine.Engine) (err error) {
				if result.Runs, result.Damaged, err = e.Verify(cmd.Context()); err != nil {
					return err
				}
				info, err := e.Journal().Info(cmd.Context())
				result.DamagedBlocks = info.DamagedBlocks
				return err
			})
			if err != nil {
				return err
			}
			return a.printAndExit(result, min(len(result.Damaged), 1))
		},
	}
}

type verifyResult struct {
	Runs    int             `json:"runs"`
	Damaged []engine.Damage `json:"damaged"`
	// DamagedBlocks stay listed until they are deleted, whether or not a run has suffered.
	DamagedBlocks []string `json:"damagedBlocks,omitempty"`
}

func (r verifyResult) writeText(w io.Writer) {
	for _, damage := range r.Damaged {
		fmt.Fprintf(w, "%s\n", damage.Error)
	}
	for _, path := range r.DamagedBlocks {
		fmt.Fprintf(w, "A block was found damaged or missing: %s\n", path)
	}
	fmt.Fprintf(w, "Replayed %s; %d damaged.\n", wording.Count(r.Runs, "run"), len(r.Damaged))
	if len(r.Damaged) > 0 {
		fmt.Fprintln(w, r.Damaged[0].Hint)
	}
}
