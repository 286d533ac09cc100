package git

import (
	"context"
	"io"
	"strconv"
	"strings"
)

// Change is the difference between two checkpoints or commits. An empty one is the empty tree.
type Change struct{ From, To string }

// Coalesce drops the changes that are empty, and joins neighbours where one
// ends with the tree that the next begins with.
func Coalesce(ctx context.Context, repoTop string, changes []Change) ([]Change, error) {
	trees, err := command{dir: repoTop}.trees(ctx, changes...)
	if err != nil {
		return nil, err
	}
	var joined, joinedTrees []Change
	for i, change := range changes {
		tree := trees[i]
		if last := len(joined) - 1; last >= 0 && tree.From != tree.To && joinedTrees[last].To == tree.From {
			change.From, tree.From = joined[last].From, joinedTrees[last].From
			joined, joinedTrees = joined[:last], joinedTrees[:last]
		}
		if tree.From != tree.To {
			joined, joinedTrees = append(joined, change), append(joinedTrees, tree)
		}
	}
	return joined, nil
}

// FileStat is the size of the change to one file.
type FileStat struct {
	// OldPath is empty unless the file was renamed.
	Path, OldPath  string
	Added, Deleted int
	Binary         bool
}

// Stat lists the files of a change.
func Stat(ctx context.Context, repoTop string, change Change) ([]FileStat, error) {
	var out strings.Builder
	if err := diff(ctx, &out, repoTop, change, "--numstat", "-z"); err != nil {
		return nil, err
	}
	var stats []FileStat
	for records := splitZ(out.String()); len(records) > 0; records = records[1:] {
		fields := strings.SplitN(records[0], "\t", 3)
		stat := FileStat{Path: fields[2], Binary: fields[0] == "-"}
		stat.Added, _ = strconv.Atoi(fields[0])
		stat.Deleted, _ = strconv.Atoi(fields[1])
		if stat.Path == "" {
			stat.OldPath, stat.Path, records = records[1], records[2], records[2:]
		}
		stats = append(stats, stat)
	}
	return stats, nil
}

// Patch writes a change as git apply takes it, whatever the user's settings for diffs.
func Patch(ctx context.Context, w io.Writer, repoTop string, change Change) error {
	return diff(ctx, w, repoTop, change, "--patch", "--binary", "--src-prefix=a/", "--dst-prefix=b/")
}

func diff(ctx context.Context, w io.Writer, repoTop string, change Change, format ...string) error {
	git := command{dir: repoTop}.with("diff.suppressBlankEmpty=false", "core.quotePath=true")
	trees, err := git.trees(ctx, change)
	if err != nil {
		return err
	}
	args := []string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}
	return git.stream(ctx, w, append(append(args, format...), trees[0].From, trees[0].To, "--")...)
}
