package assets

import (
	"path"
	"path/filepath"
	"strings"
)

// A skill is a command with a folder of its own: skills/<name>/SKILL.md.
const (
	skillsDir = "skills"
	skillStem = "SKILL"
)

func isSkillFile(file string) bool {
	id, ok := Commands.idOf(path.Base(file))
	return ok && id == skillStem
}

func (a Asset) isSkill() bool {
	return a.Kind == Commands && isSkillFile(a.File) && Ref{ID: a.File}.Kind() != Commands
}

// skillDir returns where a skill's folder really is, and "" for any other asset.
func (a Asset) skillDir() (string, error) {
	if !a.isSkill() {
		return "", nil
	}
	return filepath.EvalSymlinks(filepath.Dir(a.Path()))
}

// findSkill takes a name with or without "skills/".
func (b *Bundle) findSkill(name string) (Asset, bool, error) {
	id := skillsDir + "/" + strings.TrimPrefix(name, skillsDir+"/")
	files, err := b.existing(Commands, id+"/"+skillStem)
	if err != nil {
		return Asset{}, false, err
	}
	return b.only(Commands, id, files)
}

// skillIn returns the SKILL.md of a folder, or "".
func skillIn(dir string) string {
	for _, ext := range spellings(".md") {
		if file := filepath.Join(dir, skillStem+ext); exists(file) {
			return file
		}
	}
	return ""
}

// addSkills lists the skills. What else a skill's folder holds is not looked at.
func (l *listing) addSkills() {
	skills := &listing{bundle: l.bundle, kind: Commands, skills: true}
	skills.walk(skillsDir, nil, func(file string) {
		if isSkillFile(file) && path.Dir(file) != skillsDir {
			l.keep(path.Dir(file), file)
		}
	})
	l.faults = append(l.faults, skills.faults...)
}
