package resolver

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver/config"
)

// ownSecret finds a secret that the config names. An installed bundle must not be able to supply it.
func (r *Resolver) ownSecret(name string) (assets.Asset, error) {
	own := assets.Library{Bundles: slices.DeleteFunc(slices.Clone(r.library.Bundles), func(b *assets.Bundle) bool { return b.ThirdParty })}
	return own.Find(assets.Secrets, "secrets/"+name, assets.Scope{})
}

// SecretSource is where a secret that the config names is read from. It can be stored.
type SecretSource struct {
	config.Secret
	// File is empty for a variable, and for a name that no bundle has.
	File string
}

// LocateSecret reads no secret. One that is missing is an error of Read.
func (r *Resolver) LocateSecret(reference config.Secret) SecretSource {
	source := SecretSource{Secret: reference}
	if reference.Name != "" {
		if asset, err := r.ownSecret(reference.Name); err == nil {
			source.File = asset.Path()
		}
	}
	return source
}

// String gives the reference as the config has it.
func (s SecretSource) String() string {
	if s.Env != "" {
		return "$" + s.Env
	}
	return "secret://" + s.Name
}

// Read returns the secret, without the space around it. It is never empty.
func (s SecretSource) Read() (string, error) {
	value, hint := os.Getenv(s.Env), "Set the variable, or use secret://name, which cron's rows can read too."
	if s.Env == "" {
		hint = "Put it in the file " + cmp.Or(s.File, "secrets/"+s.Name+" of one of your bundles") + "."
	}
	if s.File != "" {
		data, err := os.ReadFile(s.File)
		if value = strings.TrimPrefix(string(data), "\ufeff"); err != nil {
			return "", diag.Errorf(diag.InvalidConfig, "reading %s: %w", s, err).WithHint("%s", hint)
		}
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", diag.Errorf(diag.InvalidConfig, "%s has no value", s).WithHint("%s", hint)
	}
	return value, nil
}
