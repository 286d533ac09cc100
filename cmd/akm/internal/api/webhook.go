package api

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
	"akm/ir"
)

const (
	signatureHeader = "X-Hub-Signature-256"
	// maxPayloadBytes bounds what is held in memory for a sender that has yet to prove itself.
	maxPayloadBytes = 5 << 20
)

// webhook tells a sender without the secret nothing, not even whether the name is in use.
func (c *call) webhook() error {
	name, signature := c.request.PathValue(webhookName.Name), c.request.Header.Get(signatureHeader)
	refusal := withStatus(http.StatusUnauthorized, diag.Errorf(diag.NotAuthorized, "no webhook of this name takes this signature").
		WithHint("%s is \"sha256=\" and the body's HMAC-SHA256 in hex. If it is right, see the log of `akm serve`.", signatureHeader))
	if signature == "" {
		return refusal
	}
	body, err := c.read(maxPayloadBytes)
	if err != nil {
		return err
	}
	hook, err := c.webhooks.Webhook(name)
	if err != nil {
		c.Log.Error("cannot check a webhook's signature", "error", strings.Join(diag.Lines(err), " "))
	}
	if hook == nil || !signs(signature, hook.Secret, body) {
		return refusal
	}
	result, err := c.deliver(hook, body)
	if err != nil {
		// The sender is a machine, whose owner may never look.
		c.Log.Warn("webhook refused", "name", name, "error", err)
		return err
	}
	c.Log.Info("webhook delivered", "name", name, "run", result.RunID, "repeated", result.Repeated, "ignored", result.Ignored)
	if result.Repeated || result.Ignored != "" {
		return c.reply(http.StatusOK, result, nil)
	}
	return c.reply(http.StatusAccepted, result, nil)
}

func (c *call) deliver(hook *app.Webhook, body []byte) (none app.WebhookResult, _ error) {
	if c.request.Header.Get("X-GitHub-Event") == "ping" {
		return app.WebhookResult{Ignored: "it is a ping"}, nil
	}
	id, err := c.key(deliveryID)
	if err == nil && id == "" {
		id, err = c.key(idempotencyKey)
	}
	if err != nil {
		return none, err
	}
	payload, err := payloadOf(body)
	if err != nil {
		return none, err
	}
	return hook.Deliver(c.ctx, id, payload)
}

func signs(signature, secret string, body []byte) bool {
	digits, named := strings.CutPrefix(signature, "sha256=")
	given, err := hex.DecodeString(digits)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return named && err == nil && hmac.Equal(given, mac.Sum(nil))
}

// payloadOf reads JSON, or the form in which GitHub sends that by default.
func payloadOf(body []byte) (ir.JSON, error) {
	if escaped, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm {
		text, err := url.QueryUnescape(string(escaped))
		if body = []byte(text); err != nil {
			return nil, invalid("the form cannot be read: %w", err)
		}
	}
	return canonical(body)
}
