package execute

import (
	"errors"
	"strings"

	"akm/internal/jsondoc"
	"akm/ir"
	"akm/lowering"
	"akm/schemas"
)

// textOutput returns text as a JSON string, or null if it is empty.
func textOutput(text string) ir.JSON {
	if text == "" {
		return ir.JSON("null")
	}
	encoded, _ := ir.Encode(strings.ToValidUTF8(text, "\ufffd")) // A string always encodes.
	return encoded
}

func (a *attempt) mismatch(reason ir.Reason, format string, args ...any) error {
	a.result.Mismatch = true
	return fail(reason, format, args...)
}

// acceptReply takes the JSON value out of a model's reply.
func (a *attempt) acceptReply(reply lowering.Result) error {
	text := reply.Text
	if reply.Structured != nil {
		text = string(reply.Structured)
	}
	value, err := ir.Canonicalize([]byte(text))
	if err != nil {
		blocks, lossy := fencedValues(text)
		if lossy != nil {
			return a.mismatch(ir.ReasonParseError, "the reply is %v", lossy)
		}
		if last, rivals := endingValue(text); last != "" && len(blocks)+rivals == 0 {
			if value, err = ir.Canonicalize([]byte(last)); err == nil {
				return a.accept(value)
			}
		} else if rivals > 0 {
			return a.mismatch(ir.ReasonParseError, "the reply holds %d JSON values, and must hold one", rivals+1)
		}
		if len(blocks) > 1 {
			return a.mismatch(ir.ReasonParseError, "the reply holds %d JSON values, and must hold one", len(blocks))
		}
		if len(blocks) == 0 {
			return a.mismatch(ir.ReasonParseError, "the reply is %v", err)
		}
		value = blocks[0]
	}
	return a.accept(value)
}

// fencedValues returns the code blocks of text that are JSON and claim no other language,
// or the fault of one that cannot be read whole.
func fencedValues(text string) ([]ir.JSON, error) {
	var (
		values   []ir.JSON
		inside   bool
		language string
		block    strings.Builder
	)
	for line := range strings.Lines(text) {
		info, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case !isFence:
			block.WriteString(line)
			continue
		case !inside:
			language = strings.ToLower(strings.Trim(info, "` "))
		case language == "" || language == "json":
			if value, err := ir.Canonicalize([]byte(block.String())); err == nil {
				values = append(values, value)
			} else if errors.Is(err, jsondoc.ErrLossy) {
				return nil, err
			}
		}
		inside = !inside
		block.Reset()
	}
	return values, nil
}

// accept makes a canonical value the attempt's output if it has the right shape.
// The check is of what the step gave, since nothing computes with a scrubbed part.
func (a *attempt) accept(value ir.JSON) error {
	if a.Artifact != nil {
		return a.acceptVerdict(value)
	}
	if err := schemas.Validate(a.Request.OutputSchema, value); err != nil {
		// The text may spell a secret with escapes that only parsing undoes.
		a.setText(string(value))
		return a.mismatch(ir.ReasonValidation, "the output does not match its schema: %v", err)
	}
	return a.setValue(value)
}
