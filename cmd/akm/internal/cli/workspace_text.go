package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
)

// maxListedFiles bounds a list of files that is part of another result.
const maxListedFiles = 20

// writeFiles says where a run's files are, and how it has changed them.
func writeFiles(w io.Writer, s app.Status) {
	if own := s.Run.Workspace; own != nil {
		fmt.Fprintln(w)
		rows := [][]string{{"workspace", own.Path}, {"branch", own.Branch}}
		size := own.Size
		if size != nil {
			rows = append(rows, []string{"change", wording.ChangeSize(size.Files, size.Added, size.Deleted)})
		}
		if writeTable(w, rows); size != nil && size.Files > 0 && !s.Run.Imported {
			fmt.Fprintf(w, "\nRead the change, or bring it into your checkout, with:\n  akm workflow changes %[1]s\n  akm workflow apply %[1]s\n", s.Run.ID)
		}
	}
	fmt.Fprint(w, changeSoFar(s))
}

// changeSoFar is empty if the run has no change to show.
func changeSoFar(s app.Status) string {
	c := s.Change
	if c == nil {
		return ""
	} else if c.Error != "" {
		return fmt.Sprintf("\nThe change so far cannot be shown: %s\n", c.Error)
	}
	text := fmt.Sprintf("\nSo far, %s:\n%s\n", c.Size(), indented(fileTable(c.Files, maxListedFiles)))
	if patch := c.Text(); patch != "" {
		text += "\n" + indented(patch) + "\n"
	}
	if c.Cut {
		text += fmt.Sprintf("  … `akm workflow changes %s` has all of it.\n", s.Run.ID)
	}
	return text
}

func writeAttemptChanges(w io.Writer, d app.Details) {
	if d.EarlierChanges > 0 {
		fmt.Fprintf(w, "\n%s changed files too. Add --step to list those of one step.\n", wording.Count(d.EarlierChanges, "earlier attempt"))
	}
	for _, c := range d.Changes {
		fmt.Fprintf(w, "\nAttempt %d, of %s, changed:\n%s\n", c.Attempt, c.StepID, indented(cmp.Or(c.Error, fileTable(c.Files, maxListedFiles), "nothing")))
	}
}

func writeKeptCheckouts(w io.Writer, runs []view.Run) {
	var paths []string
	for _, run := range runs {
		paths = append(paths, run.KeptCheckouts...)
	}
	if len(paths) > 0 {
		fmt.Fprintf(w, "\nKept %s, with work that is nowhere else. `git worktree remove --force <path>` deletes one.\n%s\n",
			wording.Count(len(paths), "checkout"), indented(strings.Join(paths, "\n")))
	}
}

// workspaceNotes describes a plan's workspace, which may be nil.
func workspaceNotes(own *ir.Workspace) []string {
	if own == nil {
		return nil
	}
	note := "workspace: a checkout of " + cmp.Or(own.Base, "HEAD") + ", on a new branch"
	if len(own.Copy) > 0 {
		note += ", with a copy of " + strings.Join(own.Copy, ", ")
	}
	return []string{note}
}
