package app

import (
	"akm/internal/diag"
	"akm/internal/lazy"
)

var queuePattern = lazy.Regexp(`^[\w-]+$`)

// IsQueue checks the length outside the pattern, since a bounded pattern is slow to compile.
func IsQueue(name string) bool { return len(name) <= 128 && queuePattern().MatchString(name) }

// CheckQueue refuses a name that no queue can have.
func CheckQueue(name string) error {
	if IsQueue(name) {
		return nil
	}
	return diag.Errorf(diag.InvalidFlagValue, "--queue %q is not the name of a queue.", name).WithHint(`Use up to 128 letters, digits, "_" and "-".`)
}
