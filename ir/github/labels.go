package github

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"akm/internal/lazy"
)

// Platform returns this machine's system and architecture in GitHub's words.
func Platform() (os, arch string) {
	return cmp.Or(map[string]string{"linux": "Linux", "darwin": "macOS"}[runtime.GOOS], runtime.GOOS),
		cmp.Or(map[string]string{"amd64": "X64", "386": "X86"}[runtime.GOARCH], strings.ToUpper(runtime.GOARCH))
}

// ErrHosted is the error of labels that do not ask for a runner of one's own.
var ErrHosted = errors.New("hosted runners are not supported")

var (
	platformLabels = strings.Fields("linux macos windows x64 x86 arm arm64")
	queueLabel     = lazy.Regexp(`^[\w-]{1,128}$`)
)

// IsPlatform reports whether a label names a system or an architecture.
func IsPlatform(label string) bool { return slices.Contains(platformLabels, strings.ToLower(label)) }

// Queue returns the worker queue that the labels of "runs-on" name. It is empty
// if they describe the machine, whose system and architecture are given.
func Queue(labels []string, os, arch string) (string, error) {
	var queues, elsewhere []string
	own := false
	for _, label := range labels {
		switch {
		case strings.EqualFold(label, "self-hosted"):
			own = true
		case !IsPlatform(label):
			queues = append(queues, label)
		case !strings.EqualFold(label, os) && !strings.EqualFold(label, arch):
			elsewhere = append(elsewhere, label)
		}
	}
	switch {
	case !own:
		return "", ErrHosted
	case len(queues) > 1:
		return "", fmt.Errorf("%.64q and %.64q both name a worker queue", queues[0], queues[1])
	case len(queues) == 1 && !queueLabel().MatchString(queues[0]):
		return "", fmt.Errorf(`%.64q is not a valid queue name, which has up to 128 letters, digits, "_" and "-"`, queues[0])
	case len(queues) == 1:
		return queues[0], nil
	case len(elsewhere) > 1:
		return "", fmt.Errorf("this machine is %s on %s, and no label names a worker queue", os, arch)
	default:
		return strings.Join(elsewhere, ""), nil
	}
}
