package lowering

import (
	"slices"
	"strings"

	"akm/ir"
)

// withWholeAnswer makes one text of the answers of an agent that was woken again
// after it had answered. Any of them may be the real one, so all are kept. Where
// JSON was asked for, it is the latest that can hold some.
func (r Result) withWholeAnswer(wantJSON bool) Result {
	if len(r.answers) == 0 {
		return r
	}
	r.Text = strings.Join(r.answers, "\n\n")
	if !wantJSON {
		return r
	}
	for _, answer := range slices.Backward(r.answers) {
		end := strings.TrimSpace(answer)
		if strings.HasSuffix(end, "}") || strings.HasSuffix(end, "]") || strings.Contains(end, "```") || isJSON(end) {
			r.Text = answer
			break
		}
	}
	return r
}

func isJSON(text string) bool {
	_, err := ir.Canonicalize([]byte(text))
	return err == nil
}
