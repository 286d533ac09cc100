package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/engine/view"
	"akm/internal/git"
	"akm/ir"
)

// maxComparedPatch bounds a patch that is held to be compared, and maxFileDiff what is shown of one file.
const maxComparedPatch, maxFileDiff = 64 << 20, 64 << 10

// Compare is view.Diff, with a change for each file that the runs changed differently.
func Compare(ctx context.Context, a, b *view.Report) (*view.Difference, error) {
	d, err := view.Diff(ctx, a, b)
	if err != nil || a.Foreign || b.Foreign {
		return d, err
	}
	files, err := compareFiles(ctx, a, b)
	switch d.Changes = append(d.Changes, files...); {
	case err != nil:
		d.Summary += fmt.Sprintf(" Their changes to the files were not compared: %v.", err)
	case len(files) > 0 && d.Cause == nil:
		d.Cause, d.Summary = &files[0], "The runs changed "+files[0].Field+" differently, from the same requests and params."
	}
	return d, nil
}

func compareFiles(ctx context.Context, a, b *view.Report) (differences []view.Change, err error) {
	var changes [2]view.Changes
	var patches [2]map[string]filePatch
	for i, report := range []*view.Report{a, b} {
		if changes[i], err = report.Changes(ctx, ""); err != nil {
			return nil, err
		}
		if patches[i], err = patchesByFile(ctx, changes[i]); err != nil {
			return nil, err
		}
	}
	// Where each run's change ends in one checkpoint, the diff is that of the files as the runs left them.
	var between map[string]filePatch
	if x, y := changes[0], changes[1]; x.Repo == y.Repo && len(x.All) == 1 && len(y.All) == 1 {
		if between, err = patchesByFile(ctx, view.Changes{Repo: x.Repo, All: []git.Change{{From: x.All[0].To, To: y.All[0].To}}}); err != nil {
			return nil, err
		}
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(patches[0])), maps.Keys(patches[1]))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if x, y := patches[0][path], patches[1][path]; x.text != y.text {
			_, hunks, _ := strings.Cut(between[path].text, "\n@@")
			if hunks != "" {
				hunks = strings.ToValidUTF8("@@"+hunks[:min(len(hunks), maxFileDiff)], "\ufffd")
			}
			differences = append(differences, view.Change{Kind: "file", Field: path, A: x.size(), B: y.size(), Diff: hunks})
		}
	}
	return differences, nil
}

// filePatch is the part of a patch that is about one file.
type filePatch struct {
	text           string
	added, deleted int
}

func (p filePatch) size() ir.JSON {
	if p.text == "" {
		return ir.JSON(`"untouched"`)
	}
	return fmt.Appendf(nil, `"+%d -%d"`, p.added, p.deleted)
}

func patchesByFile(ctx context.Context, changes view.Changes) (map[string]filePatch, error) {
	files := map[string]filePatch{}
	room := maxComparedPatch
	for _, change := range changes.All {
		stats, err := git.Stat(ctx, changes.Repo, change)
		if err != nil {
			return nil, err
		}
		patch, cut, err := readPatch(ctx, view.Changes{Repo: changes.Repo, All: []git.Change{change}}, room)
		if err != nil {
			return nil, err
		} else if cut {
			return nil, fmt.Errorf("a patch is over %d MiB", maxComparedPatch>>20)
		}
		room -= len(patch)
		sections := splitPatch(string(patch))
		if len(sections) != len(stats) {
			return nil, errors.New("a patch does not match its list of files")
		}
		for i, stat := range stats {
			sum := files[stat.Path]
			files[stat.Path] = filePatch{sum.text + sections[i], sum.added + stat.Added, sum.deleted + stat.Deleted}
		}
	}
	return files, nil
}

// splitPatch gives each file's part. A file that changed its type has two, under the same heading.
func splitPatch(patch string) (sections []string) {
	var heading string
	for _, section := range strings.Split("\n"+strings.TrimSuffix(patch, "\n"), "\ndiff --git ")[1:] {
		if next, _, _ := strings.Cut(section, "\n"); next != heading {
			heading, sections = next, append(sections, "")
		}
		sections[len(sections)-1] += section + "\n"
	}
	return sections
}
