package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/internal/atomicfile"
	"akm/internal/diag"
)

type copiedModels struct {
	Path        string `json:"path"`
	Copied      bool   `json:"copied"`
	Overwritten bool   `json:"overwritten"`
}

func (a *akm) modelsCopyDefaultsCommand() *cobra.Command {
	var overwrite bool
	cmd := &cobra.Command{
		Use:     "copy-defaults",
		Short:   "Copy the built-in model map to models.json, for editing",
		Example: "  akm models copy-defaults",
		RunE: func(*cobra.Command, []string) error {
			dirs, err := a.app().Dirs()
			if err != nil {
				return err
			}
			overwritten, err := copyBuiltInModels(dirs.ModelsFile(), overwrite)
			if err != nil {
				return err
			}
			return a.print(copiedModels{Path: dirs.ModelsFile(), Copied: true, Overwritten: overwritten})
		},
	}
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace an existing models.json")
	return cmd
}

func copyBuiltInModels(path string, overwrite bool) (overwritten bool, err error) {
	write := atomicfile.Create
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return false, diag.Errorf(diag.AlreadyExists, "%s exists, and is not a regular file.", path).WithHint("Move it away first.")
	} else if err == nil && overwrite {
		write, overwritten = atomicfile.Replace, true
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = write(path, []byte(assets.BuiltInModels()), 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		return false, diag.Errorf(diag.AlreadyExists, "%s already exists.", path).WithHint("Pass --overwrite to replace it.")
	}
	if err != nil {
		return false, diag.Errorf(diag.InvalidConfig, "writing %s: %w", path, err)
	}
	return overwritten, nil
}

func (c copiedModels) writeText(w io.Writer) {
	fmt.Fprintf(w, "Copied the built-in model map to %s.\n", c.Path)
}
