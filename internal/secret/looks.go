package secret

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"akm/internal/lazy"
)

const (
	// minSuspect is the length from which a value that is only suspected of being
	// a secret counts as one. It is above "true" and "false".
	minSuspect = 6
	// minWarned is the length from which LooksSecret goes by a name.
	minWarned = 8
	// minAPIKey is the length below which an API key is a stand-in.
	minAPIKey = 4
	// minToken is the length from which a value can be told from words by its characters alone.
	minToken = 20
)

var (
	nameWord = lazy.Regexp(`[A-Z]?[a-z][a-z0-9]*|[A-Z0-9]+`)
	// secretWord matches a word of a name. Its long forms may end a word, as in PGPASSWORD.
	secretWord = lazy.Regexp(`^(?:key|pat|pass|pwd|pw|auth|creds|salt|cookie|bearer|jwt)\d*$|` +
		`(?:token|secrets?|passwords?|passwd|passphrase|credentials?|authorization|sshpass|(?:api|access|secret|private|signing|encryption|master)keys?)\d*$`)
	// attributes end the name of something that goes with a secret, as in TOKEN_FILE.
	attributes = strings.Fields(`file path dir home url uri endpoint host server domain port sock socket name id ids arn
		user username email type kind mode method provider backend store helper command cmd header prefix format algorithm
		region location bucket flow strategy version ttl timeout expiry length size limit budget count enabled required scope scopes issuer audience`)
	// otherKeys come before "key" in the name of a key that opens nothing.
	otherKeys = strings.Fields(`sort cache primary foreign partition routing idempotency public pub publishable
		project issue object s3 config journal`)
	// standInKeys are what local model servers tell their users to give as a key.
	standInKeys = []string{"lm-studio", "not-needed", "sk-no-key-required"}

	plainWord = lazy.Regexp(`^(?:[A-Za-z][a-z]{0,11}|[A-Z]{1,12})$`)
	oneToken  = lazy.Regexp(`^[\w+/=-]+$`)
	// login captures the user and the password of a URL, or of a MySQL data source name.
	// A password may hold a slash, unless what comes before that could be a port.
	login = lazy.Regexp(`://([^\s:/@"\[]*)(?::([^\s/"]+|\d*[^\s/"\d][^\s"@]*))?@|^([^\s:/@]*):(\S+)@tcp\(`)
	// setting captures a name and a value in a connection string, a query, a list of flags or JSON.
	setting    = lazy.Regexp(`([\w.-]+)(?:=|": ?)["']?([^\s;&"'?{\[]+)`)
	privateKey = lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY`)
)

func words(name string) []string {
	list := nameWord().FindAllString(name, -1)
	for i, word := range list {
		list[i] = strings.ToLower(word)
	}
	return list
}

func namesAttribute(words []string) bool {
	// Vault's SECRET_ID is itself the secret.
	return len(words) > 0 && slices.Contains(attributes, words[len(words)-1]) && !slices.Equal(words[max(0, len(words)-2):], []string{"secret", "id"})
}

// Named reports whether a variable or param with this name is meant to hold a
// secret, as GITHUB_TOKEN_RO, apiKey and MYSQL_PWD are, and MAX_TOKENS, TOKEN_FILE
// and SORT_KEY are not.
func Named(name string) bool {
	list := words(name)
	if name == "PWD" || namesAttribute(list) {
		return false
	}
	for i, word := range list {
		otherKey := word == "key" && i > 0 && slices.Contains(otherKeys, list[i-1])
		if secretWord().MatchString(word) && !otherKey {
			return true
		}
	}
	return false
}

// LooksSecret reports whether value holds something shaped like a credential, or
// is long enough to be one and has a secret's name. The name may be empty.
func LooksSecret(name, value string) bool {
	return len(value) >= minWarned && (Named(name) && !isPath(value) || credentialShape().MatchString(value) || privateKey().MatchString(value))
}

// WithVariable returns s and the secrets that a variable holds, going by its name
// and by the shape of its value. A short plain word is only suspected.
func (s Set) WithVariable(name, value string) Set {
	value = strings.TrimSpace(value)
	if len(value) < minSuspect || isPath(value) {
		return s
	}
	switch {
	case Named(name) && isPlain(value):
		return s.withSuspect(value)
	case Named(name), privateKey().MatchString(value), isRandom(value) && !namesAttribute(words(name)):
		s = s.With(name, value)
	}
	// withPart takes a password or a token out of a longer value. One that would
	// pass for ordinary text on its own is known only as a part of the whole.
	withPart := func(part string) {
		if len(part) < minSuspect || isPlain(part) {
			s = s.With(name, value).withSuspect(part)
			return
		}
		s = s.With(name, part)
		if decoded, err := url.PathUnescape(part); err == nil && decoded != part {
			s = s.With(name, decoded)
		}
	}
	for _, m := range login().FindAllStringSubmatch(value, -1) {
		if password := m[2] + m[4]; password != "" {
			withPart(password)
		}
		if isToken(m[1]) {
			withPart(m[1])
		}
	}
	for _, m := range setting().FindAllStringSubmatch(value, -1) {
		if len(m[2]) >= minSuspect && Named(m[1]) && !isPath(m[2]) {
			withPart(m[2])
		}
	}
	for _, m := range credentialShape().FindAllStringSubmatch(value, -1) {
		// A URL's password has been taken above.
		if !strings.HasSuffix(m[0], "@") {
			withPart(m[0][len(strings.Join(m[1:], "")):])
		}
	}
	return s
}

// WithGiven is WithVariable for a variable that a unit asks for. A value that may
// be a hash as well as a key is suspected too.
func (s Set) WithGiven(name, value string) Set {
	if isToken(value) && !isPath(value) && !namesAttribute(words(name)) {
		s = s.withSuspect(value)
	}
	return s.WithVariable(name, value)
}

// WithAPIKey returns s and an engine's key. A stand-in such as "ollama" is only suspected.
func (s Set) WithAPIKey(source, key string) Set {
	if key = strings.TrimSpace(key); len(key) < minAPIKey || isPlain(key) {
		return s.withSuspect(key)
	}
	return s.With(source, key)
}

func isPlain(value string) bool {
	return plainWord().MatchString(value) || slices.Contains(standInKeys, value)
}

// isPath looks at the disk, since a key in Base64 may start with a slash too.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
	}
	top, _, _ := strings.Cut(value[1:], "/")
	_, err := os.Lstat("/" + top)
	return top != "" && err == nil
}

func isToken(value string) bool {
	return len(value) >= minToken && strings.ContainsAny(value, "0123456789") && oneToken().MatchString(value)
}

// isRandom reports whether value changes between capitals, small letters and
// digits more often than a name, or a hash in hex, does.
func isRandom(value string) bool {
	if !isToken(value) || value == strings.ToLower(value) || value == strings.ToUpper(value) {
		return false
	}
	changes, last := 0, ' '
	for _, r := range value {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			last = ' '
			continue
		}
		if last != ' ' && (unicode.IsUpper(r) != unicode.IsUpper(last) || unicode.IsDigit(r) != unicode.IsDigit(last)) {
			changes++
		}
		last = r
	}
	return 5*changes >= 2*len(value)
}
