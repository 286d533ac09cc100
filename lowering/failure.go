package lowering

import (
	"bytes"
	"fmt"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// maxDetail is the most bytes of an engine's own words that explain a failure.
const maxDetail = 2000

// The ways in which engines that give no status word an error. A bare number
// could be anything, so it counts only where it is written as a status.
var (
	rateLimitWords = lazy.Regexp(`(?i)` + statusLead + `429\b|rate.?limit|too many requests|usage.?limit|hit your [\w -]*limit|` +
		`(hour|daily|weekly|monthly|session|request) limit reached|resource.?exhausted|(current|daily) quota|quota (exceeded for|will reset)|throttl`)
	authWords = lazy.Regexp(`(?i)` + statusLead + `40[13]\b|unauthori[sz]ed|unauthenticated|authentication|not logged in|` +
		`(invalid|incorrect|missing|no) [\w -]*api.?key|api.?key (is )?(not valid|invalid|missing)|run /login|auth method`)
)

const statusLead = `(?:^|(?:status|code|error|http)\W{0,4})`

func (r Result) fail(reason ir.Reason, detail string) Result {
	r.Failure, r.Detail = reason, strings.TrimSpace(detail)
	return r
}

// unfinished reports a process that exited with an error, or that printed no
// verdict. Its last words say why.
func (r Result) unfinished(c Capture) Result {
	if c.ExitCode == 0 {
		return r.fail(ir.ReasonParseError, "the output ends without a result\n"+lastWords(c.Stderr, c.Stdout))
	}
	// Stdout may echo the prompt, so its words decide nothing.
	reason := wordedReason(lastWords(c.Stderr), ir.ReasonNonZeroExit)
	return r.fail(reason, fmt.Sprintf("exit status %d\n%s", c.ExitCode, lastWords(c.Stderr, c.Stdout)))
}

// lastWords returns the end of the first stream that is not blank.
func lastWords(streams ...[]byte) string {
	for _, stream := range streams {
		if stream = bytes.TrimSpace(stream); len(stream) > 0 {
			return plainText(stream[max(0, len(stream)-maxDetail*3/4):])
		}
	}
	return ""
}

func (r Result) truncated() Result {
	return r.fail(ir.ReasonTruncated, "the reply reached the token limit before it ended")
}

func (r Result) filtered() Result {
	return r.fail(ir.ReasonContentFilter, "the provider's content filter stopped the reply")
}

func wordedReason(message string, otherwise ir.Reason) ir.Reason {
	message = clip(message)
	switch {
	case rateLimitWords().MatchString(message):
		return ir.ReasonRateLimit
	case authWords().MatchString(message):
		return ir.ReasonAuth
	default:
		return otherwise
	}
}

func clip(detail string) string {
	if len(detail) <= maxDetail {
		return detail
	}
	return strings.ToValidUTF8(detail[:maxDetail], "") + "…"
}
