package app

import (
	"maps"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// Startables are the workflows and tasks that can be started.
type Startables struct {
	Entries  []Startable `json:"entries"`
	Warnings []string    `json:"warnings,omitempty"`
}

// Startable is a workflow or a task. Ref is the shortest name that finds it from Dir.
type Startable struct {
	Kind        string `json:"kind"`
	Ref         string `json:"ref"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Params has each one's JSON Schema.
	Params map[string]ir.JSON `json:"params,omitempty"`
	// Error says why the file does not load.
	Error string `json:"error,omitempty"`
}

// Startables lists those whose ref, title or description holds each word of the query.
func (a *App) Startables(query string) (Startables, error) {
	cfg, err := a.LoadConfig()
	if err != nil {
		return Startables{}, err
	}
	result := Startables{Entries: []Startable{}, Warnings: cfg.Warnings}
	for _, kind := range []assets.Kind{assets.Workflows, assets.Tasks} {
		list, faults, _ := a.Catalogue(kind) // The config has loaded.
		result.warn(faults)
		for _, asset := range list {
			result.add(asset.Asset, asset.Name, query)
		}
	}
	return result, nil
}

func (s *Startables) warn(faults []diag.Diagnostic) {
	for _, fault := range faults {
		s.Warnings = append(s.Warnings, fault.Headline())
	}
}

// add lists an asset under ref, if it matches the query.
func (s *Startables) add(asset assets.Asset, ref, query string) {
	entry, err := describeStartable(asset)
	if entry.Kind, entry.Ref = asset.Kind.Singular(), ref; err != nil {
		entry.Error = err.Error()
	}
	if holdsWords(query, entry.Ref, entry.Title, entry.Description) {
		s.Entries = append(s.Entries, entry)
	}
}

// ParamNames lists what a workflow or a task declares. It is empty if that cannot be read.
func (a *App) ParamNames(kind assets.Kind, target string) []string {
	r, err := a.resolverHere()
	if err != nil {
		return nil
	}
	asset, err := r.Library().Locate(kind, target, a.Dir)
	if err != nil {
		return nil
	}
	entry, _ := describeStartable(asset)
	return slices.Sorted(maps.Keys(entry.Params))
}

func describeStartable(asset assets.Asset) (Startable, error) {
	if asset.Kind == assets.Tasks {
		t, err := resolver.ReadTask(asset)
		if err != nil {
			return Startable{}, err
		}
		return Startable{Title: t.Name, Description: strings.TrimSpace(t.Description + " " + t.WhenToUse), Params: withoutSecretDefaults(t.Inputs)}, nil
	}
	w, err := parseWorkflow(asset)
	if err != nil {
		return Startable{}, err
	}
	return Startable{Title: w.Title, Description: w.Description, Params: withoutSecretDefaults(w.Params)}, nil
}

func parseWorkflow(asset assets.Asset) (*workflow.Workflow, error) {
	file, err := asset.Read()
	if err != nil {
		return nil, err
	}
	return workflow.Parse(file.Path, []byte(file.Text))
}
