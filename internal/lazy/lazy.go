// Package lazy keeps work out of a program's start-up, which a run pays for in
// each of three processes. It imports nothing of akm.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles expr on first use.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
