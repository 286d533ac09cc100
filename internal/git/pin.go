package git

import (
	"context"
	"fmt"
	"strings"
)

// Pin keeps commits from garbage collection, each under a ref of the prefix and its id.
func Pin(ctx context.Context, repoTop, prefix string, commits []string) error {
	var script strings.Builder
	for _, id := range commits {
		fmt.Fprintf(&script, "update %s%s %[2]s\n", prefix, id)
	}
	return command{dir: repoTop}.input(script.String()).run(ctx, "update-ref", "--no-deref", "--stdin")
}
