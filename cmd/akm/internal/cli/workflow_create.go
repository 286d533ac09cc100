package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/resolver"
)

type createOptions struct {
	folder, from        string
	force, reset, print bool
}

type createResult struct {
	Ref  string `json:"ref"`
	Path string `json:"path"`
}

func (r createResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Created %s\nEdit it, check it with `akm workflow plan`, and start it with `akm workflow run`.\n", r.Path)
}

func (a *akm) workflowCreateCommand() *cobra.Command {
	var o createOptions
	cmd := &cobra.Command{
		Use:   "create <name>",
		Short: "Write a new workflow from a template, or from a file",
		Long: `Write a new workflow under workflows/ in the working bundle, or in the current
directory if there is no bundle. A name that ends in .yml gets the YAML template.`,
		Example: `  akm workflow create triage
  akm workflow create nightly.yml --path ci
  akm workflow create triage --from ./draft.md --force`,
		RunE: func(_ *cobra.Command, args []string) error { return a.createWorkflow(args[0], o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.folder, "path", "", "put it in this `folder` under workflows/")
	flags.StringVar(&o.from, "from", "", "check this `file` and copy it, in place of the template")
	flags.BoolVar(&o.force, "force", false, "replace a workflow that exists; needs --from or --reset")
	flags.BoolVar(&o.reset, "reset", false, "with --force, replace it with the template")
	flags.BoolVar(&o.print, "print", false, "print the text and write nothing")
	return cmd
}

var (
	workflowExtensions = []string{".md", ".yml", ".yaml"}
	workflowName       = lazy.Regexp(`^[\pL\pN_][\pL\pN_.-]*(/[\pL\pN_][\pL\pN_.-]*)*$`)
)

func (a *akm) createWorkflow(name string, o createOptions) error {
	switch {
	case o.force && o.from == "" && !o.reset:
		return diag.Errorf(diag.MissingArgument, "--force needs --from or --reset").
			WithHint("Add --reset to replace the workflow with the template, or --from <file>.")
	case o.reset && o.from != "":
		return diag.Errorf(diag.InvalidFlagValue, "--reset and --from exclude each other")
	}
	id, extension, err := newWorkflowID(name, o)
	if err != nil {
		return err
	}
	cfg, err := a.app().Config()
	if err != nil {
		return err
	}
	library := resolver.New(cfg).Library()
	text := workflow.Template(workflow.Markdown, path.Base(id))
	if o.from != "" {
		if text, err = soundWorkflow(o.from); err != nil {
			return err
		}
	} else if extension != ".md" {
		text = workflow.Template(workflow.YAML, path.Base(id))
	}
	if o.print {
		return a.emit([]byte(text))
	}
	bundle, err := bundleForNewWorkflow(library, cfg.DefaultWriteTarget)
	if err != nil {
		return err
	}
	created := assets.Asset{Bundle: bundle, Kind: assets.Workflows, ID: id, File: id + extension}
	if err := writeWorkflow(created, text, o.force); err != nil {
		return err
	}
	return a.print(createResult{created.Ref(), created.Path()})
}

// newWorkflowID returns the concept id and the file's extension.
func newWorkflowID(name string, o createOptions) (id, extension string, err error) {
	if ending := strings.ToLower(path.Ext(name)); slices.Contains(workflowExtensions, ending) {
		extension = ending
	}
	id = strings.TrimPrefix(name[:len(name)-len(extension)], "workflows/")
	if o.folder != "" {
		id = strings.TrimSuffix(o.folder, "/") + "/" + id
	}
	source := strings.ToLower(filepath.Ext(o.from))
	switch base := strings.ToLower(path.Base(id)); {
	case !filepath.IsLocal(id) && id != "":
		err = diag.Errorf(diag.PathEscape, "%q leads out of workflows/", id).
			WithHint("To write a file elsewhere, run: akm workflow create <name> --print > <file>")
	case !workflowName().MatchString(id) || base == "index" || base == "log":
		err = diag.Errorf(diag.InvalidFlagValue, "%q cannot name a workflow", id).
			WithHint(`Use letters, digits, "_", "-" and ".". The names index and log are reserved.`)
	case extension != "" && o.from != "" && (extension == ".md") != (source == ".md"):
		err = diag.Errorf(diag.InvalidFlagValue, "%s and %s are of different formats", name, o.from).
			WithHint("Leave the ending off the name.")
	}
	return "workflows/" + id, cmp.Or(extension, source, ".md"), err
}

// soundWorkflow returns the text of a file that has no fault.
func soundWorkflow(file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	asset, err := new(assets.Library).Locate(assets.Workflows, file, "")
	if err != nil {
		return "", err
	}
	source, err := asset.Read()
	if err != nil {
		return "", err
	}
	_, err = workflow.Parse(source.Path, []byte(source.Text))
	return source.Text, err
}

func bundleForNewWorkflow(library *assets.Library, target string) (*assets.Bundle, error) {
	bundle, err := library.Working, library.WorkingErr
	if target != "" {
		bundle, err = nil, library.Unavailable[target]
		if i := slices.IndexFunc(library.Bundles, func(b *assets.Bundle) bool { return b.Name == target }); i >= 0 {
			bundle = library.Bundles[i]
		}
	}
	switch {
	case err != nil:
		return nil, err
	case bundle == nil:
		return library.At(".")
	case !bundle.Writable:
		return nil, diag.Errorf(diag.InvalidConfig, "bundle %q is not writable", bundle.Name).
			WithHint("Name another with: akm config set defaultWriteTarget <bundle>")
	}
	return bundle, nil
}

// writeWorkflow puts the whole file in place or none of it, and follows no
// symlink out of the bundle.
func writeWorkflow(asset assets.Asset, text string, replace bool) error {
	root, err := os.OpenRoot(asset.Bundle.Root)
	if err != nil {
		return diag.Errorf(diag.BundleNotFound, "cannot open the bundle: %w", err)
	}
	defer root.Close()
	for _, extension := range workflowExtensions {
		file := asset.ID + extension
		if _, err := root.Lstat(file); err != nil || replace && file == asset.File {
			continue
		}
		hint := "Choose another name, or replace it with --force and either --reset or --from <file>."
		if file != asset.File {
			hint = "Choose another name, or remove that file: one workflow cannot have two."
		}
		return diag.Errorf(diag.AlreadyExists, "%s exists", filepath.Join(asset.Bundle.Root, file)).WithHint("%s", hint)
	}
	temporary := path.Join(path.Dir(asset.File), "."+rand.Text()+".tmp")
	err = root.MkdirAll(path.Dir(asset.File), 0o777)
	if err == nil {
		err = root.WriteFile(temporary, []byte(text), 0o666)
	}
	if err == nil {
		err = root.Rename(temporary, asset.File)
	}
	if err != nil {
		_ = root.Remove(temporary) // It may not have been made.
		return diag.Errorf(diag.InvalidFlagValue, "cannot write %s: %w", asset.Path(), err)
	}
	return nil
}
