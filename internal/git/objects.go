package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The committers of the commits that akm makes.
const (
	plainEmail      = "akm@localhost"
	checkpointEmail = "checkpoint@akm.invalid"
	outcomeEmail    = "merge@akm.invalid"
)

// commitTree makes an unsigned commit. Empty and repeated parents are dropped.
func (c command) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for i, parent := range parents {
		if parent != "" && !slices.Contains(parents[:i], parent) {
			args = append(args, "-p", parent)
		}
	}
	return c.input(strings.TrimRight(message, "\n")+"\n").text(ctx, args...)
}

const branchTrailer = "Branch: "

// commitWriter returns a function, for awaiting, that stores the text of a commit.
func (c command) commitWriter(ctx context.Context) func(text string) (string, error) {
	return c.awaiting(ctx, "hash-object", "-t", "commit", "-w", "--stdin")
}

// checkpointText is the commit that holds a tree.
func checkpointText(tree string, at head) string {
	who := fmt.Sprintf("akm <%s> %d +0000", checkpointEmail, time.Now().Unix())
	parent, trailer := "", ""
	if at.commit != "" {
		parent = "parent " + at.commit + "\n"
	}
	if at.branch != "" {
		trailer = "\n" + branchTrailer + at.branch + "\n"
	}
	return fmt.Sprintf("tree %s\n%sauthor %s\ncommitter %[3]s\n\nakm checkpoint\n%s", tree, parent, who, trailer)
}

// commit is a commit as read back.
type commit struct {
	id, tree, email, message string
	// head is where HEAD stood if this is a checkpoint, and otherwise the commit itself.
	head head
}

func (c command) readCommit(ctx context.Context, rev string) (commit, error) {
	out, err := c.text(ctx, "rev-list", "-1", "--no-commit-header", "--encoding=UTF-8",
		"--format=%H%n%T%n%P%n%ce%n%B", "--end-of-options", rev+"^{commit}", "--")
	if err != nil {
		return commit{}, err
	}
	fields := append(strings.SplitN(out, "\n", 5), "", "", "", "")
	read := commit{id: fields[0], tree: fields[1], email: fields[3], message: fields[4], head: head{commit: fields[0]}}
	if read.email == checkpointEmail {
		_, branch, _ := strings.Cut(read.message, branchTrailer)
		read.head = head{fields[2], strings.TrimSpace(branch)}
	}
	return read, nil
}

func (c command) emptyTree(ctx context.Context) (string, error) {
	return c.text(ctx, "hash-object", "-t", "tree", "--stdin")
}

// trees returns the changes with each commit replaced by its tree.
func (c command) trees(ctx context.Context, changes ...Change) ([]Change, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	var empty string
	if slices.ContainsFunc(changes, func(change Change) bool { return change.From == "" || change.To == "" }) {
		var err error
		if empty, err = c.emptyTree(ctx); err != nil {
			return nil, err
		}
	}
	args := []string{"rev-parse"}
	for _, change := range changes {
		args = append(args, cmp.Or(change.From, empty)+"^{tree}", cmp.Or(change.To, empty)+"^{tree}")
	}
	out, err := c.text(ctx, append(args, "--")...)
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(out)
	trees := make([]Change, len(changes))
	for i := range trees {
		trees[i] = Change{ids[2*i], ids[2*i+1]}
	}
	return trees, nil
}

// The modes of entries that are not files.
const (
	absent  = "000000"
	gitlink = "160000"
)

// entry is what a tree or an index has at a path.
type entry struct{ mode, id string }

// info is the entry as update-index --index-info reads it.
func (e entry) info(path string) string { return e.mode + " " + e.id + "\t" + path }

// edit is a path at which two trees differ.
type edit struct {
	path     string
	from, to entry
}

// edits compares two trees.
func (c command) edits(ctx context.Context, from, to string) ([]edit, error) {
	if from == to {
		return nil, nil
	}
	return c.raw(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--")
}

// raw reads the raw output of a diff command.
func (c command) raw(ctx context.Context, args ...string) ([]edit, error) {
	records, err := c.list(ctx, args...)
	if err != nil {
		return nil, err
	}
	var edits []edit
	for pair := range slices.Chunk(records, 2) {
		fields := strings.Fields(pair[0][1:])
		edits = append(edits, edit{pair[1], entry{fields[0], fields[2]}, entry{fields[1], fields[3]}})
	}
	return edits, nil
}

// entries returns what the index has, by path.
func (c command) entries(ctx context.Context) (map[string]entry, error) {
	records, err := c.list(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return nil, err
	}
	entries := make(map[string]entry, len(records))
	for _, record := range records {
		info, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(info)
		entries[path] = entry{fields[0], fields[1]}
	}
	return entries, nil
}

// updateIndex gives records to update-index, if there are any.
func (c command) updateIndex(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	return c.input(joinZ(records)).run(ctx, append([]string{"update-index", "-z"}, args...)...)
}
