package secret

import (
	"slices"
	"strings"

	"akm/internal/lazy"
)

// MinLength is the length from which a value that is only suspected of being a
// secret counts as one. Shorter ones are too common in ordinary output.
const MinLength = 8

var (
	secretEndings = []string{
		"token", "secret", "password", "passwd", "passphrase", "credential", "credentials",
		"apikey", "accesskey", "secretkey", "privatekey", "signingkey", "encryptionkey",
	}
	separators = strings.NewReplacer("_", "", "-", "", ".", "")

	vendorKey = lazy.Regexp(`\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})|-----BEGIN [A-Z ]*PRIVATE KEY-----`)
)

// Named reports whether a variable or param with this name is meant to hold a
// secret, as GITHUB_TOKEN, apiKey and DB_PASS are, and MAX_TOKENS is not.
func Named(name string) bool {
	name = strings.ToLower(name)
	joined := separators.Replace(name)
	return strings.HasSuffix(name, "_pass") ||
		slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(joined, ending) })
}

// LooksSecret reports whether value is shaped like a credential, or is long
// enough to be one and has a secret's name. The name may be empty.
func LooksSecret(name, value string) bool {
	if len(value) < MinLength {
		return false
	}
	return Named(name) || credentialShape().MatchString(value) || vendorKey().MatchString(value)
}
