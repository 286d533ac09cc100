package lowering

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// The ways in which providers word an error. They are matched against what a
// provider or a harness said of the failure, never against what an agent printed.
var (
	// A bare number could be anything, so it counts only where it is written as a status.
	writtenStatus = lazy.Regexp(`(?i)(?:^|\b(?:status|code|error|http)\W{0,4})([45]\d\d)\b`)

	limitWords = lazy.Regexp(`(?i)rate.?limit|too many requests|usage.?limit|hit your [\w -]*limit|` +
		`(hour|daily|weekly|monthly|session|request) limit reached|resource.?exhausted|(current|daily) quota|quota (exceeded for|will reset)|` +
		`throttling|throttled`)
	credentialWords = lazy.Regexp(`(?i)unauthori[sz]ed|unauthenticated|authentication|not logged in|` +
		`(invalid|incorrect|missing|no) [\w -]*api.?key|api.?key (is )?(not valid|invalid|missing)|run /login|auth method`)
	// Google answers 400 to a bad key.
	badKeyWords = lazy.Regexp(`(?i)api.?key (is )?(not valid|invalid|expired)|(invalid|incorrect) api.?key`)

	// noRoomWords is a request that is larger than the limit itself, which may be zero.
	noRoomWords   = lazy.Regexp(`(?i)request too large for|\blimit: 0,`)
	noCreditWords = lazy.Regexp(`(?i)insufficient.?(quota|balance|credit|funds)|exceeded.(your )?current.quota|credit balance is too low|` +
		`check your plan and billing|billing.(hard.limit|not.active)|specified (workspace )?API usage limits|budget (has been )?exceeded`)
	// Google and Alibaba word a limit per minute as OpenAI words an empty account.
	passingQuotaWords = lazy.Regexp(`(?i)rate-limits|resource.?exhausted|#token-limit|(retry|again) in \d`)

	contextWords = lazy.Regexp(`(?i)context.(length|window).?exceed|maximum (context|prompt) length|(prompt|input) is too long|` +
		`(exceeds?|greater than) (the )?(model's )?(available )?context (window|size|length|limit)|input token count.*exceeds the maximum|` +
		`prompt token count.*exceeds the limit|reduce the length of the messages|input tokens exceed`)
	filterWords = lazy.Regexp(`(?i)content_filter|content.(management.)?policy`)

	downWords = lazy.Regexp(`(?i)overloaded|high demand|service unavailable|connection (error|refused|reset|failed)|(unable to|cannot|could not) connect|` +
		`\bE(CONNREFUSED|CONNRESET|NOTFOUND|TIMEDOUT)\b|fetch failed|error sending request|stream disconnected|request timed out`)

	unknownModelWords = lazy.Regexp(`(?i)model_not_found|(invalid|unknown|unsupported) model|not a valid model|model\b.*\b(not found|not exist)`)
)

// providerFailure reports an error from the model's provider. Status is zero if
// the engine gave none. Codes are the provider's own names for the error, which
// help to tell its kind and are not shown.
func (r Result) providerFailure(status int, message string, codes ...string) Result {
	message = cmp.Or(strings.TrimSpace(message), "the engine reported an error and gave no reason")
	words := strings.Join(append([]string{withoutTrace(clip(message))}, codes...), "\n")
	stated := status >= http.StatusBadRequest && status < 600
	if m := writtenStatus().FindStringSubmatch(words); !stated && m != nil {
		status, _ = strconv.Atoi(m[1])
	}
	r = r.fail(providerReason(status, stated, words), message)
	r.Down = r.Failure == ir.ReasonSpawnFailed && (isTransient(status) || downWords().MatchString(words))
	wrongAddress := status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	r.Systemic = r.Failure == ir.ReasonRejected && (wrongAddress || unknownModelWords().MatchString(words))
	return r
}

// providerReason tells the kind of an error. The message's text decides where the status is ambiguous:
// a 429 may be an empty account, and a 400 a prompt that is too long. The text counts for more if the
// status was only found in it.
func providerReason(status int, stated bool, words string) ir.Reason {
	switch {
	case status == http.StatusUnauthorized:
		return ir.ReasonAuth
	case status == http.StatusPaymentRequired, noRoomWords().MatchString(words),
		noCreditWords().MatchString(words) && !passingQuotaWords().MatchString(words):
		return ir.ReasonQuota
	case status == http.StatusTooManyRequests, !stated && limitWords().MatchString(words):
		return ir.ReasonRateLimit
	case contextWords().MatchString(words):
		return ir.ReasonContextLength
	case filterWords().MatchString(words):
		return ir.ReasonContentFilter
	case status == http.StatusForbidden, badKeyWords().MatchString(words), !stated && credentialWords().MatchString(words):
		return ir.ReasonAuth
	case status/100 == 4 && !isTransient(status):
		return ir.ReasonRejected
	default:
		return ir.ReasonSpawnFailed
	}
}

// isTransient reports whether the same request may well succeed in a moment.
func isTransient(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	default:
		return status/100 == 5
	}
}
