package config

import (
	"slices"
	"strings"

	"akm/internal/jsondoc"
	"akm/internal/lazy"
	"akm/ir"
)

// Webhook is one entry of "webhooks".
type Webhook struct {
	Secret Secret
	// Workflow is a ref. The webhook starts it, or else sends Signal to a run of it.
	Workflow, Signal string
	// Params says where the payload has each param: of the new run, or of the run to signal.
	Params map[string]PayloadPath
	// Data is where the payload has the signal's data.
	Data PayloadPath
	// If has the values that a payload must have, as canonical JSON.
	If map[PayloadPath]ir.JSON
}

// PayloadPath is keys and list indexes, joined by dots. "." is the whole payload.
type PayloadPath string

// Keys returns the steps of the path.
func (p PayloadPath) Keys() []string {
	if p == "." {
		return nil
	}
	return strings.Split(string(p), ".")
}

var webhookName = lazy.Regexp(`^[\w-]+$`)

func (d *decoder) webhooks(f field) {
	d.Webhooks = map[string]Webhook{}
	for _, entry := range d.members(f) {
		if !webhookName().MatchString(entry.Key) {
			d.fault(entry, "invalid-name", "is not a valid name for a webhook", `Use letters, digits, "_" and "-".`)
		}
		if d.is(entry, jsondoc.Object) {
			d.Webhooks[entry.Key] = d.webhook(entry)
		}
	}
}

func (d *decoder) webhook(f field) Webhook {
	d.only(f, "secret", "workflow", "signal", "params", "data", "if")
	w := Webhook{
		Workflow: d.text(d.require(f, "workflow", `"kit//workflows/deploy"`)), Signal: d.text(f.get("signal")),
		Params: map[string]PayloadPath{}, Data: ".", If: map[PayloadPath]ir.JSON{},
	}
	if key := d.require(f, "secret", `"secret://github-hook"`); d.text(key) != "" {
		if w.Secret = d.reference(key); w.Secret == (Secret{}) {
			d.fault(key, "literal-secret", "must be a reference to a secret, not the secret itself", `Use "secret://name", or "$VARIABLE" (in single quotes in a shell).`)
		}
	}
	for _, param := range d.members(f.get("params")) {
		if text := d.text(param); text != "" {
			w.Params[param.Key] = d.payloadPath(param, text)
		}
	}
	if data := f.get("data"); d.text(data) != "" {
		if w.Data = d.payloadPath(data, data.Text); w.Signal == "" {
			d.fault(data, "conflicting-keys", "is for a webhook that sends a signal", `Add "signal", or give the value to a param in "params".`)
		}
	}
	for _, condition := range d.members(f.get("if")) {
		w.If[d.payloadPath(condition, condition.Key)], _ = ir.Canonicalize(condition.JSON()) // It has been parsed.
	}
	return w
}

func (d *decoder) payloadPath(f field, text string) PayloadPath {
	path := PayloadPath(text)
	if slices.Contains(path.Keys(), "") || strings.ContainsAny(text, "[]${}") {
		d.fault(f, "invalid-value", "is not a path in a payload", `Join keys and list indexes with dots, as in "commits.0.id". "." is the whole payload.`)
	}
	return path
}
