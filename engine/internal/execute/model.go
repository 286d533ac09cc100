package execute

import (
	"context"
	"errors"
	"strings"
	"time"

	"akm/ir"
	"akm/lowering"
)

// askModel sends request, whose prompt is assembled, and reads the reply.
func (a *attempt) askModel(ctx context.Context, request ir.Request, invocation lowering.Invocation, bound variables) error {
	key, err := a.apiKey()
	if err != nil {
		return err
	}
	if err := a.announce(request, invocation); err != nil {
		return err
	}
	var capture lowering.Capture
	a.keeper.start()
	switch {
	case invocation.HTTP != nil:
		capture, err = a.post(ctx, invocation.HTTP, key)
		_, refused := errors.AsType[*failure](err)
		a.result.Down = err != nil && !refused && ctx.Err() == nil
	case invocation.Session != nil:
		capture, err = a.converse(ctx, invocation.Session, key, bound)
	default:
		capture, err = a.runHarness(ctx, invocation.Process, bound)
	}
	a.closeKeeper()
	if err != nil && len(capture.Stdout) == 0 {
		return err
	}
	// A reply that was cut short still tells what has been spent.
	capture.Judge, capture.TookUp = a.Artifact != nil, a.keeper != nil && a.keeper.opening.From != nil
	reply := a.parse(request, capture)
	text := reply.Text
	if err != nil || reply.Failure != "" {
		text = string(a.secrets.Certain().TrimCut([]byte(text)))
	}
	a.setText(text)
	garbled := isGarbled(request, capture, reply)
	if garbled {
		a.mark(notUTF8)
	}
	if a.eventsCut && reachesStart(request, capture, reply) {
		a.mark(cutAt(maxEvents))
	}
	a.result.Model = a.secrets.Certain().Scrub(reply.Model)
	if tokens(a.streamed) > tokens(reply.Usage) {
		reply.Usage = a.streamed
	}
	a.result.Usage = priced(reply.Usage, request.Engine.Price)
	for _, notice := range reply.Notices {
		notice.Message = a.secrets.ScrubDiagnostic(notice.Message)
		a.result.Notices = append(a.result.Notices, notice)
	}
	switch {
	case err != nil:
		return err
	case reply.Failure != "":
		a.result.ResetAt, a.result.Transient, a.result.Systemic = reply.ResetAt, reply.Transient, reply.Systemic
		a.result.Down = reply.Down || reply.Transient
		return &failure{reply.Failure, reply.Detail}
	case a.Artifact == nil && request.OutputSchema == nil:
		return nil
	case garbled && reply.Structured == nil:
		return a.mismatch(ir.ReasonParseError, "the reply is not UTF-8, so its JSON cannot be read whole")
	}
	return a.acceptReply(reply)
}

// ownReplacements takes out the replacement characters that an engine itself wrote.
var ownReplacements = strings.NewReplacer("\ufffd", "?", `\ufffd`, `\u003f`, `\uFFFD`, `\u003f`)

// isGarbled reports whether parsing put a replacement character in the reply's
// text, for a byte that is not UTF-8 or for half a surrogate pair.
func isGarbled(request ir.Request, capture lowering.Capture, reply lowering.Result) bool {
	if !strings.Contains(reply.Text, "\ufffd") {
		return false
	}
	capture.Stdout = []byte(ownReplacements.Replace(string(capture.Stdout)))
	return strings.Contains(lowering.Parse(request, capture).Text, "\ufffd")
}

// reachesStart reports whether the reply draws on the first events that were kept,
// and so may have begun in those that were not.
func reachesStart(request ir.Request, capture lowering.Capture, reply lowering.Result) bool {
	capture.Stdout = capture.Stdout[len(capture.Stdout)/8:]
	return lowering.Parse(request, capture).Text != reply.Text
}

// announce passes what is about to be sent to Job.Sending.
func (a *attempt) announce(request ir.Request, invocation lowering.Invocation) error {
	if a.Sending == nil {
		return nil
	}
	sent, err := ir.Encode(struct {
		Prompt     string              `json:"prompt"`
		Persona    string              `json:"persona,omitempty"`
		Invocation lowering.Invocation `json:"invocation"`
	}{request.Prompt, request.Persona, invocation})
	if err == nil {
		a.Sending(a.secrets.Certain().ScrubJSON(sent))
	}
	return err
}

// parse reads the capture as it came, since a secret that happens to match a
// part of the protocol must not spoil a paid reply. Only the detail, which a
// parser may cut in the middle of a secret, is taken from a scrubbed copy.
func (a *attempt) parse(request ir.Request, capture lowering.Capture) lowering.Result {
	capture.Now = time.Now()
	reply := lowering.Parse(request, capture)
	if reply.Failure != "" && a.secrets.In(capture.Stdout) {
		capture.Stdout = []byte(a.secrets.Scrub(string(capture.Stdout)))
		reply.Detail = lowering.Parse(request, capture).Detail
	}
	return reply
}

// priced fills in a cost that the engine did not report.
func priced(usage ir.Usage, price *ir.Price) ir.Usage {
	if usage.CostUSD == nil && price != nil && usage.InputTokens != nil && usage.OutputTokens != nil {
		input := float64(*usage.InputTokens) * price.InputPerMTok
		if cached := usage.CachedInputTokens; price.CachedInputPerMTok != nil {
			input = float64(*usage.InputTokens-cached)*price.InputPerMTok + float64(cached)*(*price.CachedInputPerMTok)
		}
		usage.CostUSD = new((input + float64(*usage.OutputTokens)*price.OutputPerMTok) / 1e6)
	}
	return usage
}
