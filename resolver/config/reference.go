package config

import (
	"path/filepath"
	"slices"
	"strings"

	"akm/internal/diag"
)

// Secret says where a secret is kept: in a variable, for "$VAR", or in a bundle's
// secrets folder, for "secret://name". Its zero value is no reference.
type Secret struct{ Env, Name string }

// reference returns the zero Secret if the text of f has neither form.
func (d *decoder) reference(f field) Secret {
	parts := keyReference().FindStringSubmatch(f.Text)
	if parts == nil {
		return Secret{}
	} else if parts[3] != "" && !filepath.IsLocal(parts[3]) {
		d.fault(f, "path-escape", "leads outside the secrets folder", `Use a name with no "..".`)
	}
	return Secret{Env: parts[1] + parts[2], Name: parts[3]}
}

// only refuses the members of an object that are not among keys.
func (d *decoder) only(object field, keys ...string) {
	for _, member := range d.members(object) {
		if slices.Contains(keys, member.Key) {
			continue
		}
		remedy := "The keys are " + strings.Join(keys, ", ") + "."
		if meant := diag.Suggest(member.Key, keys); meant != "" {
			remedy = "Did you mean " + meant + "?"
		}
		d.fault(member, "unknown-key", "is not a key here", remedy)
	}
}
