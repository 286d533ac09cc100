package workflow

import (
	"fmt"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/cron"
	"akm/ir"
)

func (r *reader) triggers(on *yamldoc.Node) {
	switch {
	case on == nil || on.Is(yamldoc.Invalid):
	case on.Is(yamldoc.String):
		r.trigger(on, nil)
	case len(on.Children) == 0:
		on.Fault("trigger-required", `"on" names no trigger`, yamlfield.TriggerRemedy)
	case on.Is(yamldoc.List):
		for _, name := range on.Children {
			r.trigger(name, nil)
		}
	default:
		for _, member := range on.Children {
			r.trigger(member.Key, member)
		}
	}
	// A workflow that can only be called can be tried by hand, with its inputs as flags.
	if r.w.Reusable != nil && len(on.Children) < 2 {
		r.w.Params = r.w.Reusable.Params
	}
}

// trigger reads one event. Its details are nil if it is only named.
func (r *reader) trigger(name, details *yamldoc.Node) {
	const example = `Write it as schedule: [{cron: "0 7 * * 1"}].`
	if name.Value == "workflow_call" {
		r.reusable(details)
		return
	}
	switch yamlfield.Trigger(name) {
	case "schedule":
		if details == nil {
			name.Fault("invalid-cron", `"schedule" needs a cron expression`, example)
		}
		for _, entry := range details.Items(1, 64) {
			if entry.Only(yamldoc.Keys{Known: []string{"cron", "timezone"}}) {
				r.schedule(entry.Require("cron", example), entry.Get("timezone"))
			}
		}
	case "workflow_dispatch":
		if details.Is(yamldoc.Null) || !details.Only(yamldoc.Keys{Known: []string{"inputs"}}) || details.Get("inputs").Is(yamldoc.Null) {
			return
		}
		for _, input := range details.Get("inputs").Members(maxParams) {
			r.input(input)
		}
	}
}

// reusable reads what a workflow takes from a caller, and gives back.
func (r *reader) reusable(n *yamldoc.Node) {
	r.w.Reusable = &Reusable{Secrets: map[string]bool{}}
	if n.Is(yamldoc.Null) || !n.Only(yamldoc.Keys{Known: strings.Fields("inputs outputs secrets")}) {
		return
	}
	members := func(key string, limit int) []*yamldoc.Node {
		if n.Get(key).Is(yamldoc.Null) {
			return nil
		}
		return n.Get(key).Members(limit)
	}
	dispatched := r.w.Params
	r.w.Params = nil
	for _, input := range members("inputs", maxParams) {
		r.input(input)
	}
	r.w.Reusable.Params, r.w.Params = r.w.Params, dispatched
	for _, secret := range members("secrets", maxVariables) {
		if !secret.Is(yamldoc.Null) && secret.Only(yamldoc.Keys{Known: []string{"description", "required"}}) {
			secret.Get("description").Scalar()
		}
		r.w.Reusable.Secrets[secretName.read(secret.Key)] = secret.Get("required").Bool()
	}
	for _, output := range members("outputs", maxOutputs) {
		if r.w.Outputs == nil {
			r.w.Outputs = map[string]ir.Output{}
		}
		output.Only(yamldoc.Keys{Known: []string{"description", "value"}})
		output.Get("description").Scalar()
		value := output.Require("value", "Add value: ${{ jobs.<job>.outputs.<name> }}.")
		r.w.Outputs[outputName.read(output.Key)] = ir.Output{Template: r.template(value, site{contexts: inCallOutputs})}
	}
}

// schedule reads a cron expression, and its time zone if it has one.
func (r *reader) schedule(n, zone *yamldoc.Node) {
	if n.Is(yamldoc.String) && strings.Contains(n.Value, "@") {
		n.Fault("invalid-cron", "a workflow's schedule cannot be an alias", `Give five fields, as in "0 0 * * *" for @daily.`)
		return
	}
	text := yamlfield.Cron(n)
	if name := zone.Text(); name != "" {
		if _, err := cron.Parse("CRON_TZ=" + name + " * * * * *"); err != nil {
			zone.Fault("invalid-cron", fmt.Sprintf("%.64q is not a time zone", name), "Give its IANA name, such as Europe/Berlin or UTC.")
		} else if strings.Contains(text, "CRON_TZ=") {
			zone.Fault("invalid-cron", "this schedule has a time zone already", `Remove CRON_TZ= from "cron".`)
		}
		text = "CRON_TZ=" + name + " " + text
	}
	r.w.Schedules = append(r.w.Schedules, text)
}

var inputKeys = yamldoc.Keys{Known: strings.Fields("description type default required options")}

// input declares an input as a param.
func (r *reader) input(n *yamldoc.Node) {
	var declared struct {
		Default     ir.JSON  `json:"default,omitempty"`
		Description string   `json:"description,omitempty"`
		Enum        []string `json:"enum,omitempty"`
		Required    bool     `json:"required,omitempty"`
		Type        string   `json:"type"`
	}
	if !n.Is(yamldoc.Null) {
		n.Only(inputKeys)
	}
	declared.Description, _ = n.Get("description").Scalar()
	switch declared.Type = n.Get("type").Word("string", "boolean", "number", "choice"); declared.Type {
	case "choice":
		for _, option := range n.Require("options", "List the choices.").Items(1, 1024) {
			text, _ := option.Scalar()
			declared.Enum = append(declared.Enum, text)
		}
		declared.Type = "string"
	case "":
		declared.Type = "string"
		fallthrough
	default:
		yamlfield.Exclude(n, "invalid-value", `an input that is not a "choice"`, "options")
	}
	fallback := n.Get("default")
	if declared.Type == "string" && (fallback.Is(yamldoc.Number) || fallback.Is(yamldoc.Bool)) {
		fallback.Kind = yamldoc.String // On GitHub, "default: 3" is the text "3".
	}
	declared.Default = fallback.JSON()
	declared.Required = n.Get("required").Bool() && fallback == nil
	encoded, err := ir.Encode(declared)
	if err != nil || fallback != nil && declared.Default == nil {
		encoded = nil // The default has a fault of its own.
	}
	r.declare(n, encoded)
}
