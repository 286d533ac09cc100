package lowering

import (
	"encoding/json"
	"maps"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// OpenAI's reasoning models refuse max_tokens, and other servers ignore its newer
// name, so neither can be sent to all.
var maxTokensRefused = lazy.Regexp(`(?i)max_tokens\W.*(not supported|unsupported|not permitted|deprecated|instead)|` +
	`(unsupported|unknown|unrecognized) [\w ]+\W+max_tokens|use \W?max_completion_tokens`)

// Amend returns the request to send in place of req, if r refuses a setting that can be given another
// way or left out. Such a refusal comes before any work. Each amendment removes an inference setting,
// so repeated calls come to an end.
func Amend(req ir.Request, r Result) (amended ir.Request, notices []ir.Notice, ok bool) {
	if r.Failure != ir.ReasonRejected || r.Usage.Tokens() != nil {
		return req, nil, false
	}
	settings := maps.Clone(req.Inference)
	switch limit := present(settings["maxTokens"]); {
	case req.Engine.Platform == ir.PlatformLLM && limit != nil && maxTokensRefused().MatchString(r.Detail):
		var extra map[string]ir.JSON
		if json.Unmarshal(settings["extraParams"], &extra) != nil || extra == nil {
			extra = map[string]ir.JSON{}
		}
		extra["max_completion_tokens"] = limit
		settings["extraParams"], _ = ir.Encode(extra) // Each value has been read as JSON.
		delete(settings, "maxTokens")
		ok = true
	case strings.HasPrefix(r.Detail, openCodeNoVariant):
		for _, key := range []string{"effort", "reasoningEffort"} {
			if present(settings[key]) != nil {
				delete(settings, key)
				ok = true
				notices = append(notices, ir.Notice{
					Code: codeUntranslated, Severity: ir.Warning, Adapter: req.Engine.Platform, Field: "inference." + key,
					Message: req.Engine.Platform + " has no variant of the model for this effort, which is left out",
				})
			}
		}
	}
	req.Inference = settings
	return req, notices, ok
}
