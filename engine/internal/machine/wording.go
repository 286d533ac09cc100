package machine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"akm/ir"
)

// maxSummary bounds a summary, in characters.
const maxSummary = 200

// Summary says in one line where the step stands. It is empty if its status says all.
func (st *Step) Summary() string {
	switch result := st.Result; {
	case st.Status == Skipped:
		return result.Detail
	case st.Status == Completed && st.Reused > 0 && st.Reused == st.Total:
		return "reused"
	case st.Status == Completed:
		return st.kind.summary(st)
	case st.Status != Pending && slices.ContainsFunc(st.fatal, endsInStderr):
		return fmt.Sprintf("%s: %s", result.Reason, bothEnds(result.Detail))
	case st.Status != Pending:
		return fmt.Sprintf("%s: %s", result.Reason, oneLine(result.Detail))
	case st.Start == nil:
		return ""
	case st.Asleep() != nil:
		return st.Asleep().Last().deferral()
	case st.Gate != nil:
		return st.Gate.String()
	default:
		return st.kind.summary(st)
	}
}

func endsInStderr(u *Unit) bool {
	_, report := u.cause()
	return u.Status == Failed && !u.IsJudge() && report != nil && !report.Mismatch && report.Stderr != ""
}

func oneLine(text string) string {
	line := strings.Join(strings.Fields(text), " ")
	if cut := fmt.Sprintf("%.*s", maxSummary, line); cut != line {
		return cut + "…"
	}
	return line
}

// bothEnds is oneLine for a failure that ends in a program's last words, which say most.
func bothEnds(text string) string {
	const head = maxSummary / 4
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) <= maxSummary {
		return string(line)
	}
	return string(line[:head]) + " … " + string(line[len(line)-(maxSummary-head):])
}

// joined puts a colon between those of the parts that are not empty.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func timestamp(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }

// BudgetFlags writes caps as `workflow resume` takes them.
func BudgetFlags(b ir.Budget) string {
	var flags []string
	if b.MaxUnits > 0 {
		flags = append(flags, fmt.Sprint("--max-units ", b.MaxUnits))
	}
	if b.MaxTokens > 0 {
		flags = append(flags, fmt.Sprint("--max-tokens ", b.MaxTokens))
	}
	if b.MaxCostUSD > 0 {
		flags = append(flags, fmt.Sprintf("--max-cost %.6g", b.MaxCostUSD))
	}
	return strings.Join(flags, " ")
}
