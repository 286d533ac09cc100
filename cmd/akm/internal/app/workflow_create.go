package app

import (
	"cmp"
	"crypto/rand"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/resolver"
)

// CreateOptions are the flags of `workflow create`.
type CreateOptions struct {
	Folder, From        string
	Force, Reset, Print bool
}

// Created is a new workflow. With Print it has only Text.
type Created struct {
	Ref  string `json:"ref"`
	Path string `json:"path"`
	Text string `json:"-"`
}

var (
	workflowExtensions = []string{".md", ".yml", ".yaml"}
	workflowName       = lazy.Regexp(`^[\pL\pN_][\pL\pN_.-]*(/[\pL\pN_][\pL\pN_.-]*)*$`)
)

// CreateWorkflow writes a workflow from a template, or copies one. A copy with no name keeps its own.
func (a *App) CreateWorkflow(name string, o CreateOptions) (none Created, _ error) {
	switch {
	case o.Force && o.From == "" && !o.Reset:
		return none, diag.Errorf(diag.MissingArgument, "--force needs --from or --reset").
			WithHint("Add --reset to replace the workflow with the template, or --from <file>.")
	case name == "" && o.From == "":
		return none, diag.Errorf(diag.MissingArgument, "the new workflow needs a name").
			WithHint("Run `akm workflow create <name>`, or copy one with --from.")
	case o.Reset && o.From != "":
		return none, diag.Errorf(diag.InvalidFlagValue, "--reset and --from exclude each other")
	}
	cfg, err := a.Config()
	if err != nil {
		return none, err
	}
	library := resolver.New(cfg).Library()
	var original assets.Asset
	if o.From != "" {
		if original, err = a.original(library, o.From); err != nil {
			return none, err
		}
		name, o.From = cmp.Or(name, path.Base(original.ID)), original.Path()
	}
	id, extension, err := newWorkflowID(name, o)
	if err != nil {
		return none, err
	}
	text := workflow.Template(workflow.Markdown, path.Base(id))
	if o.From != "" {
		if text, err = readValidWorkflow(original); err != nil {
			return none, err
		}
	} else if extension != ".md" {
		text = workflow.Template(workflow.YAML, path.Base(id))
	}
	if o.Print {
		return Created{Text: text}, nil
	}
	bundle, err := a.writableBundle(library, cfg.DefaultWriteTarget)
	if err != nil {
		return none, err
	}
	created := assets.Asset{Bundle: bundle, Kind: assets.Workflows, ID: id, File: id + extension}
	return Created{Ref: created.Ref(), Path: created.Path()}, writeWorkflow(created, text, o.Force)
}

// newWorkflowID returns the concept id and the file's extension.
func newWorkflowID(name string, o CreateOptions) (id, extension string, err error) {
	if ending := strings.ToLower(path.Ext(name)); slices.Contains(workflowExtensions, ending) {
		extension = ending
	}
	id = strings.TrimPrefix(name[:len(name)-len(extension)], "workflows/")
	if o.Folder != "" {
		id = strings.TrimSuffix(o.Folder, "/") + "/" + id
	}
	source := strings.ToLower(filepath.Ext(o.From))
	switch base := strings.ToLower(path.Base(id)); {
	case !filepath.IsLocal(id) && id != "":
		err = diag.Errorf(diag.PathEscape, "%q leads out of workflows/", id).
			WithHint("To write a file elsewhere, run: akm workflow create <name> --print > <file>")
	case !workflowName().MatchString(id) || base == "index" || base == "log":
		err = diag.Errorf(diag.InvalidFlagValue, "%q cannot name a workflow", id).
			WithHint(`Use letters, digits, "_", "-" and ".". The names index and log are reserved.`)
	case extension != "" && o.From != "" && (extension == ".md") != (source == ".md"):
		err = diag.Errorf(diag.InvalidFlagValue, "%s and %s are of different formats", name, o.From).
			WithHint("Leave the ending off the name.")
	}
	return "workflows/" + id, cmp.Or(extension, source, ".md"), err
}

// original finds the workflow that --from names. What is neither a path nor a file here is a ref.
func (a *App) original(library *assets.Library, from string) (assets.Asset, error) {
	if _, err := os.Stat(a.path(from)); err == nil || assets.IsPath(from) {
		from = a.path(from)
	}
	return library.Locate(assets.Workflows, from, a.Dir)
}

// readValidWorkflow returns the text of a file that has no fault.
func readValidWorkflow(asset assets.Asset) (string, error) {
	source, err := asset.Read()
	if err != nil {
		return "", err
	}
	_, err = workflow.Parse(source.Path, []byte(source.Text))
	return source.Text, err
}

// writableBundle returns the bundle that new files go in: target, else the working bundle, else Dir.
func (a *App) writableBundle(library *assets.Library, target string) (*assets.Bundle, error) {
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
		return library.At(a.Dir)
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
