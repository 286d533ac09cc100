package assets

import (
	"cmp"
	"path"

	"akm/assets/internal/frontmatter"
	"akm/internal/lazy"
)

// These match lines rather than parse YAML, so that a file with a syntax error
// is still recognized, and its error reported.
var (
	workflowType = lazy.Regexp(`(?m)^type:[ \t]*["']?workflow["']?[ \t]*(#.*)?\r?$`)
	onKey        = lazy.Regexp(`(?m)^["']?on["']?[ \t]*:`)
	jobsKey      = lazy.Regexp(`(?m)^["']?jobs["']?[ \t]*:`)
	taskKey      = lazy.Regexp(`(?m)^["']?(uses|run|workflow|prompt|command)["']?[ \t]*:`)
	versionKey   = lazy.Regexp(`(?m)^["']?(version|schedule)["']?[ \t]*:`)
)

// sniff says whether a file is a workflow, a task or neither, for the places
// where its directory does not.
func (b *Bundle) sniff(file string) Kind {
	f, err := Asset{Bundle: b, Kind: Workflows, File: file}.Read()
	switch {
	case err != nil:
	case extension(file) == ".md":
		if workflowType().MatchString(frontmatter.Split(f.Text).Head) {
			return Workflows
		}
	case jobsKey().MatchString(f.Text) && onKey().MatchString(f.Text):
		return Workflows
	case taskKey().MatchString(f.Text) && versionKey().MatchString(f.Text):
		return Tasks
	}
	return ""
}

// KindOf returns the kind of the file at an absolute path, going by its text
// and then by the nearest directory that has a kind's name. It is "" if neither says.
func (l *Library) KindOf(file string) Kind {
	if b, err := l.At(path.Dir(file)); err == nil {
		if kind := b.following(Workflows, path.Base(file)).sniff(path.Base(file)); kind != "" {
			return kind
		}
	}
	if isSkillFile(file) {
		return Commands
	}
	var nearest Kind
	for dir := path.Dir(file); dir != path.Dir(dir); dir = path.Dir(dir) {
		kind := kindOfDir(path.Base(dir))
		// Claude and OpenCode projects have paths such as commands/workflows/x.md.
		if kind != "" && detectNative(path.Dir(dir)) != "" {
			return kind
		}
		nearest = cmp.Or(nearest, kind)
	}
	return nearest
}
