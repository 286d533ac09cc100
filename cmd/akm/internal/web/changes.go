package web

import (
	"context"
	"fmt"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
)

// maxPatch bounds a patch, even as plain text.
const maxPatch = 1 << 20

// patches has those of a page's last two readings by the key of their edits, so
// that an open page runs git only when there is a new checkpoint.
type patches struct{ now, before map[string]text }

// age is called between readings.
func (p *patches) age() { p.now, p.before = nil, p.now }

// patch returns a text whose body is empty if nothing changed.
func (v *visit) patch(report *view.Report, edits view.Edits) text {
	key, p := edits.Key(), &v.patches
	if key == "" || report.Foreign {
		return text{}
	}
	t, known := p.now[key]
	if !known {
		if t, known = p.before[key]; !known {
			t = readPatch(v.Context(), report.State.ID, edits)
		}
	}
	if p.now == nil {
		p.now = map[string]text{}
	}
	p.now[key] = t
	return t
}

func readPatch(ctx context.Context, run string, edits view.Edits) text {
	change, err := app.ReadEdits(ctx, edits, maxPatch)
	if err != nil {
		return text{Title: "Changes", body: err.Error()}
	}
	t := text{Title: "Changes", Note: change.Size(), body: change.Text(), patch: true}
	if change.Cut {
		t.body += fmt.Sprintf("… The patch is cut at %d MiB. `akm workflow changes %s` has all of it.\n", maxPatch>>20, run)
	}
	return t
}

var lineKinds = map[byte]string{'+': "added", '-': "removed", '@': "hunk"}

// patchLines leaves out what only git reads: hashes, repeated names and binary data.
func patchLines(patch string) (lines []line) {
	var inHunks, binary bool
	for l := range strings.Lines(patch) {
		kind, words := lineKinds[l[0]], strings.TrimSuffix(l, "\n")
		if names, begins := strings.CutPrefix(words, "diff --git "); begins {
			if a, b := names[:len(names)/2], names[len(names)/2:]; strings.TrimPrefix(a, "a/") == strings.TrimPrefix(b, " b/") {
				names = strings.TrimPrefix(a, "a/")
			}
			lines, inHunks, binary = append(lines, line{Kind: "file", Text: names}), false, false
			continue
		}
		switch inHunks = inHunks || kind == "hunk" && !binary; {
		case inHunks:
			lines = append(lines, line{Kind: kind, Text: words})
		case words == "GIT binary patch":
			lines, binary = append(lines, line{Kind: "hunk", Text: "binary content"}), true
		case !binary && kind == "" && !strings.HasPrefix(words, "index "):
			lines = append(lines, line{Kind: "hunk", Text: words})
		}
	}
	return joinAlike(lines)
}

// joinAlike makes one of each run of lines of a kind, so that a page's markup stays smaller than its text.
func joinAlike(lines []line) (joined []line) {
	for len(lines) > 0 {
		var texts []string
		kind := lines[0].Kind
		for ; len(lines) > 0 && lines[0].Kind == kind; lines = lines[1:] {
			texts = append(texts, lines[0].Text)
		}
		joined = append(joined, line{Kind: kind, Text: strings.Join(texts, "\n")})
	}
	return joined
}
