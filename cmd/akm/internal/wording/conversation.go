package wording

import (
	"fmt"
	"strings"

	"akm/engine/view"
)

// Conversation says which conversation an attempt was in, and where that came from.
func Conversation(a view.Attempt) string {
	var parts []string
	if a.Conversation != nil {
		parts = append(parts, a.Conversation.ID)
	}
	if a.Continues != 0 {
		parts = append(parts, fmt.Sprintf("goes on from attempt %d, for its %s", a.Continues, a.Why))
	} else if a.Branches != 0 {
		parts = append(parts, fmt.Sprint("a branch from attempt ", a.Branches))
	}
	return strings.Join(parts, ", ")
}

// Fallback says why an attempt's engine stood in for another, if it did.
func Fallback(a view.Attempt) string {
	f := a.Fallback
	if f == nil {
		return ""
	}
	said, _, _ := strings.Cut(f.Detail, "\n")
	return fmt.Sprintf("for %s, which failed attempt %d with %s: %s", f.Engine, f.Attempt, f.Reason, said)
}
