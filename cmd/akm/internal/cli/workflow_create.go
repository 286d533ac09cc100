package cli

import (
	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
)

func (a *akm) workflowCreateCommand() *cobra.Command {
	var o app.CreateOptions
	cmd := &cobra.Command{
		Use:   "create [name]",
		Short: "Write a new workflow from a template, or copy one",
		Long: `Write a new workflow under workflows/ in the working bundle, or in the current
directory if there is no bundle. A name that ends in .yml gets the YAML template.
A copy keeps its own name if none is given.`,
		Example: `  akm workflow create triage
  akm workflow create nightly.yml --path ci
  akm workflow create triage --from ./draft.md --force
  akm workflow create --from builtin//review`,
		RunE: func(_ *cobra.Command, args []string) error {
			created, err := a.app().CreateWorkflow(append(args, "")[0], o)
			if err == nil && o.Print {
				return a.emit([]byte(created.Text))
			}
			const next = "Edit it, check it with `akm workflow plan`, and start it with `akm workflow run`."
			return a.finish(withLine(created, "Created %s\n%s", created.Path, next), false, err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Folder, "path", "", "put it in this `folder` under workflows/")
	flags.StringVar(&o.From, "from", "", "check and copy this `workflow`, a file or a ref, in place of the template")
	flags.BoolVar(&o.Force, "force", false, "replace a workflow that exists; needs --from or --reset")
	flags.BoolVar(&o.Reset, "reset", false, "with --force, replace it with the template")
	flags.BoolVar(&o.Print, "print", false, "print the text and write nothing")
	return cmd
}
