package lowering

import (
	"slices"
	"strconv"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// aiderHistory has each reply as the model wrote it. On stdout, tabs become spaces.
const aiderHistory = "llm-history"

func lowerAider(d *draft) (Invocation, error) {
	// --yes-always agrees to everything, so each side effect is switched off.
	d.arg("--yes-always", "--no-pretty", "--no-stream", "--no-auto-commits", "--no-dirty-commits", "--no-gitignore",
		"--no-detect-urls", "--no-check-update", "--no-analytics", "--no-show-model-warnings",
		"--chat-history-file", d.path("chat-history.md"), "--input-history-file", d.path("input-history"),
		"--llm-history-file", d.path(aiderHistory))
	d.process.Collect = []string{aiderHistory}
	// It wraps what it prints at this width, and at 80 without.
	d.setenv("COLUMNS", "100000")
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
	aiderCut    = lazy.Regexp(`^Model \S+ has hit a token limit!`)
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
	if reply, found := aiderReply(c.Files[aiderHistory]); found && counted {
		r.Text = reply
	}
	switch {
	case failed:
		return r.providerFailure(0, strings.Join(pending[errorAt:], "\n"))
	case slices.ContainsFunc(pending, aiderCut().MatchString):
		return r.truncated()
	case counted && r.Text == "", counted && strings.HasPrefix(r.Text, "Empty response received from LLM"):
		return r.fail(ir.ReasonParseError, "the model's reply is empty")
	case !counted:
		r.Text = strings.TrimSpace(strings.Join(pending, "\n"))
		return r.unfinished(c)
	default:
		return r
	}
}

// aiderReply returns the last reply in the history, where each line has its role in front.
func aiderReply(history []byte) (reply string, found bool) {
	var b strings.Builder
	reading := false
	for line := range strings.Lines(string(history)) {
		text, said := strings.CutPrefix(line, "ASSISTANT ")
		if strings.HasPrefix(line, "LLM RESPONSE ") {
			b.Reset()
			reading, found = true, true
		} else if reading = reading && said; reading {
			b.WriteString(text)
		}
	}
	return strings.TrimSpace(b.String()), found
}

// aiderCount reads 830 or 2.4k.
func aiderCount(text string) int64 {
	n, _ := strconv.ParseFloat(strings.Replace(text, "k", "e3", 1), 64)
	return int64(n)
}
