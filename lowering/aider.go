package lowering

import (
	"slices"
	"strconv"
	"strings"

	"akm/internal/lazy"
)

func lowerAider(d *draft) (Invocation, error) {
	// --yes-always agrees to everything, so each side effect is switched off.
	d.arg("--yes-always", "--no-pretty", "--no-stream", "--no-auto-commits", "--no-dirty-commits", "--no-gitignore",
		"--no-detect-urls", "--no-check-update", "--no-analytics", "--no-show-model-warnings",
		"--chat-history-file", d.path("chat-history.md"), "--input-history-file", d.path("input-history"))
	if !slices.Contains(d.engine.Args, "--git") {
		d.arg("--no-git") // Outside a repository, it would create one.
	}
	d.option("--model", take(&d.rest.Model))
	d.option("--reasoning-effort", d.takeEffort())
	if s := d.takeTools(); s != nil {
		d.untranslated("tools", "has no tools; it edits files only if the selection allows Edit")
		if !s.permits(toolEdit) || s.limits(toolWrite) {
			d.arg("--chat-mode", "ask")
		}
	}
	d.arg("--message-file", d.file("prompt.md", d.takeGuardedPrompt("/!")))
	return d.run("")
}

var (
	aiderBanner = lazy.Regexp(`^(Aider v\d|(Main |Weak |Editor )?[Mm]odel: |Git repo: |Repo-map: |Added .* to the chat|` +
		`Warning: Input is not a terminal|Analytics have been|Cur working dir: |Git working dir: |─+$|$)`)
	aiderModel  = lazy.Regexp(`^(?:Main m|M)odel: (\S+)`)
	aiderError  = lazy.Regexp(`^litellm\.\w+Error`)
	aiderTokens = lazy.Regexp(`^Tokens: ([\d.]+k?) sent.* ([\d.]+k?) received\.`)
	aiderCost   = lazy.Regexp(`Cost: \$[\d.]+ message, \$([\d.]+) session`)
)

// parseAider reads text meant for people: a banner, then for each model call
// its reply and a line of rounded counts. Errors are printed, and it exits 0.
func parseAider(c Capture) Result {
	var r Result
	var pending []string
	var cost float64
	var errorAt int
	inBanner, failed, counted := true, false, false
	for line := range strings.Lines(plainText(c.Stdout)) {
		line = strings.TrimSuffix(line, "\n")
		if inBanner = inBanner && aiderBanner().MatchString(line); inBanner {
			if m := aiderModel().FindStringSubmatch(line); m != nil {
				r.Model = m[1]
			}
			continue
		}
		if m := aiderCost().FindStringSubmatch(line); m != nil {
			cost, _ = strconv.ParseFloat(m[1], 64)
		}
		switch m := aiderTokens().FindStringSubmatch(line); {
		case m != nil:
			r.Usage = r.Usage.Add(usage(aiderCount(m[1]), aiderCount(m[2]), 0))
			r.Text, pending, failed, counted = strings.TrimSpace(strings.Join(pending, "\n")), nil, false, true
		case line == "► **ANSWER**": // What came before was reasoning.
			pending, failed = nil, false
		case failed && strings.HasPrefix(line, "Retrying in "):
			pending, failed = nil, false
		default:
			if aiderError().MatchString(line) {
				failed, errorAt = true, len(pending)
			}
			pending = append(pending, line)
		}
	}
	r.Usage.CostUSD = usage(0, 0, cost).CostUSD
	switch {
	case failed:
		return r.providerFailure(0, strings.Join(pending[errorAt:], "\n"))
	case !counted:
		r.Text = strings.TrimSpace(strings.Join(pending, "\n"))
		return r.unfinished(c)
	default:
		return r
	}
}

// aiderCount reads 830 or 2.4k.
func aiderCount(text string) int64 {
	n, _ := strconv.ParseFloat(strings.Replace(text, "k", "e3", 1), 64)
	return int64(n)
}
