package cli

import (
	"os"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/ir"
	"akm/resolver"
)

// freezeFlags are the flags that become part of a workflow's plan.
type freezeFlags resolver.WorkflowOptions

func (f *freezeFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Engine, "engine", "", "the engine's `name`, where the workflow names none")
	flags.StringVar(&f.Model, "model", "", "the model or `alias`, where the workflow names none")
	flags.StringVar(&f.Dir, "cwd", "", "run the steps in this `directory`")
}

func (a *akm) locateWorkflow(target string) (*resolver.Resolver, assets.Asset, error) {
	cfg, err := a.app().Config()
	if err != nil {
		return nil, assets.Asset{}, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, assets.Asset{}, err
	}
	r := resolver.New(cfg)
	asset, err := r.LocateWorkflow(target, dir)
	return r, asset, err
}

// workflowRef returns the qualified ref of a ref or a path, without parsing the file.
func (a *akm) workflowRef(target string) (string, error) {
	_, asset, err := a.locateWorkflow(target)
	if err != nil {
		return "", err
	}
	return asset.Ref(), nil
}

func (a *akm) freezeWorkflow(target string, f freezeFlags) (*ir.Plan, error) {
	r, asset, err := a.locateWorkflow(target)
	if err != nil {
		return nil, err
	}
	plan, err := r.FreezeWorkflow(asset, resolver.WorkflowOptions(f))
	if err != nil {
		return nil, err
	}
	plan.Flags = ir.Flags{Target: target, Cwd: f.Dir, Engine: f.Engine, Model: f.Model}
	plan.Flags.Dir, err = os.Getwd()
	return plan, err
}
