package task

import (
	"errors"

	"akm/internal/lazy"
)

var (
	idPattern  = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	yamlEnding = lazy.Regexp(`(?i)\.ya?ml$`)
	deviceName = lazy.Regexp(`(?i)^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)`)
)

// CheckID says why a name, without "tasks/", cannot be a task's id. The id
// becomes part of file names and scheduler labels. The error completes a
// sentence that begins with the id.
func CheckID(id string) error {
	switch {
	case !idPattern().MatchString(id):
		return errors.New(`must be letters, digits, ".", "_" and "-", starting with a letter or a digit`)
	case len(id) > 228:
		return errors.New("must be at most 228 characters")
	case yamlEnding().MatchString(id):
		return errors.New("must not end in .yml or .yaml")
	case deviceName().MatchString(id):
		return errors.New("must not be the name of a Windows device")
	}
	return nil
}
