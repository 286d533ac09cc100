package lowering

import (
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

var (
	amazonQProviderError = lazy.Regexp(`(?ims)^\W*((Amazon Q|Kiro) (is having trouble|rate limit reached)|Monthly request limit reached).*`)
	amazonQError         = lazy.Regexp(`(?ims)^\W*error:.*`)

	// amazonQTurn is the "> " before each of the model's turns, in a colour of its
	// own. One in a block of code has no such colour.
	amazonQTurn = lazy.Regexp(`(?m)^(?:\x1b\[[0-9;?]*[A-Za-z]|\r)*\x1b\[[0-9;]*m> \x1b\[(?:0|39)m`)
	// amazonQStyle matches what it prints in place of Markdown: code in green, under
	// its language in bold; a heading; a quote; a rule; and bold or italic type.
	amazonQStyle = lazy.Regexp(`(?:\x1b\[1m([^\x1b\n]+)\n\x1b\[0m)?\x1b\[(?:38;5;10|32|92)m([^\x1b]*)(?:\x1b\[(?:0|39)m|$)|` +
		`\x1b\[1m#+ |m(?:│ )+|━{40}\n|\x1b\[(?:1|22|23)m|\x1b\[3m ?`)
)

// parseAmazonQ reads terminal text. Errors go to stderr, and it may exit 0.
func parseAmazonQ(c Capture) Result {
	r := Result{Text: strings.TrimSpace(amazonQReply(string(c.Stdout)))}
	stderr := plainText(c.Stderr)
	if strings.Contains(stderr, "Tool approval required") {
		r.refused = []refusal{{tool: amazonQLastTool(plainText(c.Stdout) + stderr)}}
		return r.fail(ir.ReasonPermissionDenied, "amazonq stopped at a call of "+r.refused[0].tool+", which is not among its tools")
	}
	if message := amazonQProviderError().FindString(stderr); message != "" {
		return r.providerFailure(0, message)
	}
	if message := amazonQError().FindString(stderr); message != "" {
		return r.fail(exitReason(message), message)
	}
	if r.Text == "" {
		return r.unfinished(c)
	}
	return r
}

const amazonQCall = "Using tool: "

func amazonQLastTool(text string) string {
	if at := strings.LastIndex(text, amazonQCall); at >= 0 {
		if words := strings.Fields(clip(text[at+len(amazonQCall):])); len(words) > 0 {
			name, _ := amazonQTools.commonName(words[0])
			return name
		}
	}
	return toolShell
}

// amazonQReply returns the model's last turn, as Markdown again.
func amazonQReply(out string) string {
	turns := amazonQTurn().FindAllStringIndex(out, -1)
	if len(turns) == 0 {
		// With no colours, the turn is the first after the last call of a tool.
		text := "\n" + plainText([]byte(out))
		if _, turn, found := strings.Cut(text[max(0, strings.LastIndex(text, amazonQCall)):], "\n> "); found {
			return turn
		}
		return text
	}
	italic := "_"
	return plainText([]byte(amazonQStyle().ReplaceAllStringFunc(out[turns[len(turns)-1][1]:], func(styled string) string {
		switch m := amazonQStyle().FindStringSubmatch(styled); {
		case m[1] != "" || strings.HasSuffix(m[2], "\n"):
			return "```" + m[1] + "\n" + m[2] + "```"
		case m[2] != "":
			return "`" + m[2] + "`"
		case styled == "\x1b[1m" || styled == "\x1b[22m":
			return "**"
		case styled == "\x1b[3m ": // As in a product: 2 * 3.
			italic = "*"
			return "* "
		case styled == "\x1b[3m":
			italic = "_"
			return italic
		case styled == "\x1b[23m":
			return italic
		case strings.HasPrefix(styled, "━"):
			return "---"
		default:
			return strings.ReplaceAll(styled, "│", ">")
		}
	})))
}
