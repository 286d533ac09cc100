package assets

import (
	"fmt"
	"slices"

	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/internal/secret"
)

// hijacking matches the variables that make a process run someone else's code.
var hijacking = lazy.Regexp(`^(PATH|IFS|ENV|BASH_ENV|PROMPT_COMMAND|PS1|PS2|ZDOTDIR|EDITOR|VISUAL|PAGER|BASH_FUNC_.*|` +
	`GIT_(CONFIG_.*|SSH_COMMAND|EXTERNAL_DIFF|PAGER|EDITOR)|` +
	`LD_(PRELOAD|LIBRARY_PATH|AUDIT|DEBUG|BIND_NOW|PROFILE|ASSUME_KERNEL|TRACE_LOADED_OBJECTS)|` +
	`DYLD_(INSERT_LIBRARIES|LIBRARY_PATH|FRAMEWORK_PATH)|NODE_(OPTIONS|PATH|TLS_REJECT_UNAUTHORIZED)|` +
	`PYTHON(STARTUP|PATH|INSPECT|HOME|NOUSERSITE)|RUBYLIB|RUBYOPT|PERL5LIB|PERL5OPT|` +
	`JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|_JAVA_OPTIONS)$`)

// EnvFile is what may be kept of a dotenv file: names, and neither its values
// nor a hash of them.
type EnvFile struct {
	// Keys are sorted.
	Keys    []string
	Secrets []SecretUse
	// Dangerous has a diagnostic for each key that can hijack a process.
	Dangerous []diag.Diagnostic
}

// SecretUse is a secret that an env file's values refer to.
type SecretUse struct {
	// Placeholder is the text that stands for it.
	Placeholder string
	// Ref is short for a secret of the env file's own bundle.
	Ref  Ref
	Line int
}

// ReadEnv reads an env asset. If it has faults, the error holds them all, and
// what could be read is returned with it.
func ReadEnv(a Asset) (*EnvFile, error) {
	f, err := a.Read()
	if err != nil {
		return nil, err
	}
	variables, faults := secret.ParseDotenv(f.Path, []byte(f.Text))
	env, seen := &EnvFile{}, map[string]bool{}
	for _, v := range variables {
		at := diag.Diagnostic{Path: f.Path, Line: v.Line, Column: 1}
		env.Keys = append(env.Keys, v.Name)
		if hijacking().MatchString(v.Name) {
			at.Code, at.Message = "dangerous-env-key", v.Name+" can hijack the process that it is given to"
			at.Remedy = "Remove it, unless you wrote it and mean it."
			env.Dangerous = append(env.Dangerous, at)
		}
		for _, p := range secret.Placeholders(v.Value) {
			ref, err := ParseCanonicalRef(Ref{Bundle: p.Bundle, ID: "secrets/" + p.Name}.String())
			if err != nil {
				at.Code, at.Message = "invalid-secret-ref", fmt.Sprintf("%s names no file under secrets/", p.Text)
				at.Remedy = `Use a name with no "." or ".." segment.`
				faults = append(faults, at)
			} else if !seen[p.Text] {
				seen[p.Text] = true
				env.Secrets = append(env.Secrets, SecretUse{Placeholder: p.Text, Ref: ref, Line: v.Line})
			}
		}
	}
	slices.Sort(env.Keys)
	env.Keys = slices.Compact(env.Keys)
	return env, diag.FromDiagnostics(diag.InvalidFlagValue, faults)
}
