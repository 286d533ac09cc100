package app

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
)

// minWebhookSecret is the length, in bytes, below which a secret could be guessed.
const minWebhookSecret = 16

// Webhook is an entry of the config's "webhooks". Its caller checks each delivery against Secret.
type Webhook struct {
	Secret string

	name    string
	entry   config.Webhook
	serving *Serving
}

// Webhook returns nil if the config has none of that name.
func (s *Serving) Webhook(name string) (*Webhook, error) {
	cfg, err := s.App().Config()
	if err != nil {
		return nil, err
	}
	entry, known := cfg.Webhooks[name]
	if !known {
		return nil, nil
	}
	secret, err := resolver.New(cfg).LocateSecret(entry.Secret).Read()
	if err == nil && len(secret) < minWebhookSecret {
		err = diag.Errorf(diag.InvalidConfig, "its secret is shorter than %d bytes", minWebhookSecret).WithHint("Make one with `openssl rand -hex 20`.")
	}
	if err != nil {
		return nil, fmt.Errorf("webhooks.%s: %w", name, err)
	}
	return &Webhook{Secret: secret, name: name, entry: entry, serving: s}, nil
}

// WebhookResult tells the sender nothing of the run but its id.
type WebhookResult struct {
	RunID string `json:"runId,omitempty"`
	// Repeated says that the delivery had come before.
	Repeated bool `json:"repeated,omitempty"`
	// Ignored says why the delivery had no effect.
	Ignored string `json:"ignored,omitempty"`
}

// Deliver starts the webhook's workflow, or sends its signal. The payload is
// canonical JSON. Deliveries with the same id count once, unless that is empty.
func (w *Webhook) Deliver(ctx context.Context, id string, payload ir.JSON) (WebhookResult, error) {
	for _, path := range slices.Sorted(maps.Keys(w.entry.If)) {
		if want := w.entry.If[path]; string(valueAt(payload, path)) != string(want) {
			return WebhookResult{Ignored: fmt.Sprintf("%s is not %s", path, want)}, nil
		}
	}
	var params []Flag
	for _, name := range slices.Sorted(maps.Keys(w.entry.Params)) {
		value, err := w.require(payload, w.entry.Params[name], "params."+name)
		if err != nil {
			return WebhookResult{}, err
		} else if string(value) != "null" || w.entry.Signal != "" {
			params = append(params, Flag{Name: name, Value: string(value), Typed: true})
		}
	}
	if id != "" {
		id = w.name + "/" + id
	}
	if w.entry.Signal != "" {
		return w.signal(ctx, id, params, payload)
	}
	outcome, err := w.serving.Start(ctx, ServedStart{Ref: w.entry.Workflow, Params: params, Key: id})
	return WebhookResult{RunID: outcome.Run.ID, Repeated: outcome.Repeated}, err
}

func (w *Webhook) signal(ctx context.Context, key string, params []Flag, payload ir.JSON) (result WebhookResult, err error) {
	signal := engine.Signal{Name: w.entry.Signal}
	if signal.Data, err = w.require(payload, w.entry.Data, "data"); err != nil {
		return result, err
	}
	// The key keeps the run, so that a late repeat does not reach the workflow's next one.
	keyed, err := w.serving.lookUpKey(ctx, key, payload)
	if err != nil {
		return result, err
	}
	if result.Repeated = keyed.Run != ""; !result.Repeated {
		run, err := w.runToSignal(ctx, params)
		if err == nil {
			err = keyed.bind(ctx, run)
		}
		if err != nil {
			return result, err
		}
	}
	result.RunID, signal.ID = keyed.Run, SignalID(key, signal)
	_, err = w.serving.Signal(ctx, keyed.Run, signal)
	return result, err
}

// runToSignal finds, among the workflow's unfinished runs with these params, the one
// that waits for the signal. If none waits yet, there must be only one.
func (w *Webhook) runToSignal(ctx context.Context, params []Flag) (string, error) {
	a := w.serving.App()
	asset, err := a.registeredWorkflow(w.entry.Workflow)
	if err != nil {
		return "", err
	}
	var open, waiting []string
	for run, err := range a.Engine.Runs(ctx, "", asset.Ref()) {
		if unreadableRun(err) {
			continue
		} else if err != nil {
			return "", err
		}
		if run.Status != view.Active && run.Status != view.Blocked || run.Imported || !hasParams(run, params) {
			continue
		}
		report, err := a.Engine.Inspect(ctx, run.ID)
		if err != nil {
			return "", err
		}
		if open = append(open, run.ID); slices.ContainsFunc(report.Steps(), func(step view.Step) bool { return step.WaitingForSignal == w.entry.Signal }) {
			waiting = append(waiting, run.ID)
		}
	}
	if waiting != nil {
		open = waiting
	}
	switch len(open) {
	case 0:
		return "", diag.Errorf(diag.RunNotFound, "%s has no unfinished run that this payload names", asset.Ref())
	case 1:
		return open[0], nil
	default:
		return "", diag.Errorf(diag.RunStateInvalid, "%d runs of %s could take the signal, such as %s and %s", len(open), asset.Ref(), open[0], open[1]).
			WithHint("Tell them apart in webhooks.%s.params, or cancel those that are over.", w.name)
	}
}

func hasParams(run view.Run, params []Flag) bool {
	var values map[string]ir.JSON
	return json.Unmarshal(run.Params, &values) == nil && !slices.ContainsFunc(params, func(p Flag) bool { return string(values[p.Name]) != p.Value })
}

// require returns the value at the path that the webhook has under key.
func (w *Webhook) require(payload ir.JSON, path config.PayloadPath, key string) (ir.JSON, error) {
	if value := valueAt(payload, path); value != nil {
		return value, nil
	}
	return nil, diag.Errorf(diag.InputBindingInvalid, "the payload has nothing at %s", path).
		WithHint(`Correct webhooks.%s.%s, or pass such payloads over with "if".`, w.name, key)
}

// valueAt returns nil if the path leads nowhere.
func valueAt(value ir.JSON, path config.PayloadPath) ir.JSON {
	for _, key := range path.Keys() {
		var members map[string]ir.JSON
		var items []ir.JSON
		if json.Unmarshal(value, &members) == nil {
			value = members[key]
		} else if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &items) == nil && i >= 0 && i < len(items) {
			value = items[i]
		} else {
			return nil
		}
	}
	return value
}
