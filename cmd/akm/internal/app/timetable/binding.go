package timetable

import (
	"encoding/json"
	"slices"

	"akm/assets"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler"
)

// Read returns the bindings of a task or a workflow, one for each set of inputs.
func Read(cfg *config.Config, asset assets.Asset) ([]scheduler.Binding, error) {
	entries, err := resolver.Bindings(asset)
	if err != nil {
		return nil, err
	}
	var declared map[string]ir.JSON
	if slices.ContainsFunc(entries, func(e resolver.Binding) bool { return len(e.Inputs) > 0 }) {
		source, err := resolver.ReadTask(asset)
		if err != nil {
			return nil, err
		}
		declared = source.Inputs
	}
	var bindings []scheduler.Binding
	for _, entry := range entries {
		inputs := Inputs(declared, entry.Flags())
		i := slices.IndexFunc(bindings, func(b scheduler.Binding) bool { return string(b.Inputs) == string(inputs) })
		if i < 0 {
			i, bindings = len(bindings), append(bindings, scheduler.Binding{Ref: asset.Ref(), Inputs: inputs, Policy: policy(cfg, asset.Ref())})
		}
		bindings[i].Crons = append(bindings[i].Crons, entry.Cron)
	}
	return bindings, nil
}

// Invoked returns the binding that a command line means, where declared are the
// asset's inputs or params. Flags that no schedule gives are due whenever any
// schedule is. A file that does not load has no schedule.
func Invoked(cfg *config.Config, asset assets.Asset, declared map[string]ir.JSON, flags []resolver.Flag) scheduler.Binding {
	invoked := Unscheduled(cfg, asset.Ref(), declared, flags)
	bindings, _ := Read(cfg, asset) // Freezing it reports the fault.
	for _, b := range bindings {
		if string(b.Inputs) == string(invoked.Inputs) {
			return b
		}
		invoked.Crons = append(invoked.Crons, b.Crons...)
	}
	return invoked
}

// Unscheduled returns the binding of a ref and its flags with no schedule. It reads no file.
func Unscheduled(cfg *config.Config, ref string, declared map[string]ir.JSON, flags []resolver.Flag) scheduler.Binding {
	return scheduler.Binding{Ref: ref, Inputs: Inputs(declared, flags), Policy: policy(cfg, ref)}
}

// Inputs returns the typed values of the flags, so that a crontab row and
// `serve` name a binding alike. Defaults are left out: editing one makes no
// new binding. Flags that do not bind are kept as text.
func Inputs(declared map[string]ir.JSON, flags []resolver.Flag) ir.JSON {
	if len(flags) == 0 {
		return nil
	}
	var bound map[string]ir.JSON
	if params, _, err := resolver.BindParams(declared, flags); err == nil {
		_ = json.Unmarshal(params, &bound) // It is an object.
	}
	given := map[string]ir.JSON{}
	for _, flag := range flags {
		if given[flag.Name] = bound[flag.Name]; bound == nil {
			given[flag.Name], _ = ir.Encode(flag.Value) // A string always encodes.
		}
	}
	inputs, _ := ir.Canonical(given) // So do JSON values.
	return inputs
}

// Flags returns a binding's inputs as its crontab row gives them.
func Flags(b scheduler.Binding) []resolver.Flag {
	var entry resolver.Binding
	_ = json.Unmarshal(b.Inputs, &entry.Inputs) // It is an object, or nothing.
	return entry.Flags()
}

// policy takes the entry of scheduler.policies that names the ref most exactly.
func policy(cfg *config.Config, ref string) scheduler.Policy {
	p := cfg.Scheduler.Policy
	for _, key := range config.PolicyKeys(ref) {
		if own, ok := cfg.Scheduler.Policies[key]; ok {
			p = own
		}
	}
	return scheduler.Policy{AllowOverlap: p.Overlap == "allow", NoCatchUp: p.CatchUp == "none"}
}
