package tasksync

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/internal/secret"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler/backend"
)

var (
	// settings say where and how akm works. The other AKM_* names are keys, or describe one step of a run.
	settings = strings.Fields(`PATH HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME
		AKM_JOURNAL_URL AKM_JOURNAL_REPLICAS AKM_JOURNAL_SILENCE AKM_HOST_IDLE_MS AKM_VERBOSE AKM_DEBUG`)
	// harnessPaths say where a harness has its login and its settings.
	harnessPaths = strings.Fields(`CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME
		OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENHANDS_PERSISTENCE_DIR PI_CODING_AGENT_DIR`)
	// tracing says where a run's trace goes.
	tracing = strings.Fields(`OTEL_EXPORTER_OTLP_ENDPOINT OTEL_EXPORTER_OTLP_TRACES_ENDPOINT OTEL_EXPORTER_OTLP_TIMEOUT
		OTEL_EXPORTER_OTLP_TRACES_TIMEOUT OTEL_EXPORTER_OTLP_PROTOCOL OTEL_EXPORTER_OTLP_TRACES_PROTOCOL
		OTEL_SERVICE_NAME OTEL_RESOURCE_ATTRIBUTES OTEL_SDK_DISABLED OTEL_TRACES_EXPORTER`)
	journalFiles = strings.Fields("AKM_JOURNAL_CREDS AKM_JOURNAL_CA AKM_JOURNAL_CERT AKM_JOURNAL_KEY")
)

// environment is the variables of a row, by name.
type environment map[string]string

func environmentOf(pairs []string) environment {
	env := environment{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

func (env environment) pairs() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// callerEnv is what a new row takes from this process.
type callerEnv struct {
	recorded environment
	// warnings name the credentials that are left out.
	warnings []string
	// unrecordable is why a row could not reach this process's journal. On another
	// journal it would not know what `serve` has fired.
	unrecordable error
}

func readCallerEnv(dirs config.Dirs) callerEnv {
	// These may have been given as relative paths.
	own := environment{
		"AKM_BUNDLE_DIR": dirs.Bundle, "AKM_CONFIG_DIR": dirs.Config, "AKM_DATA_DIR": dirs.Data,
		"AKM_CACHE_DIR": dirs.Cache, "AKM_STATE_DIR": dirs.State,
	}
	c, all := callerEnv{recorded: environment{}}, environmentOf(os.Environ())
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch value := all[name]; {
		case value == "":
		case own[name] != "":
			c.recorded[name] = own[name]
		case name == "AKM_JOURNAL_URL" && strings.Contains(value, "@"):
			c.unrecordable = fmt.Errorf("a row cannot record the credential in AKM_JOURNAL_URL; use AKM_JOURNAL_CREDS or a certificate, or %w", backend.ErrInexpressible)
		case slices.Contains(journalFiles, name):
			// A value that names no file may be the secret itself.
			if _, err := os.Stat(value); err == nil {
				c.recorded[name] = absolute(value)
			} else {
				c.warnings = append(c.warnings, name+" names no file, so rows do not record it")
			}
		case slices.Contains(harnessPaths, name):
			c.recorded[name] = absolute(value)
		case name == "OTEL_EXPORTER_OTLP_HEADERS", name == "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
			slices.Contains(tracing, name) && strings.HasSuffix(name, "ENDPOINT") && strings.ContainsAny(value, "@?"):
			c.warnings = append(c.warnings, name+" may hold a credential, so rows do not record it; send their traces through a local collector")
		case slices.Contains(settings, name), slices.Contains(tracing, name):
			c.recorded[name] = value
		case strings.HasPrefix(name, "AKM_") && secret.Named(name):
			c.warnings = append(c.warnings, name+" is a credential, so rows do not record it; give the engine an apiKeyFile")
		}
	}
	return c
}

// absolute leaves a leading "~" for the program that reads the path.
func absolute(path string) string {
	if strings.HasPrefix(path, "~") {
		return path
	}
	whole, _ := filepath.Abs(path) // Without a working directory, the path stays as it is.
	return cmp.Or(whole, path)
}

// keptEnv returns the variables of an installed row that is not being rebound.
func (p *planner) keptEnv(old backend.Entry, b resolver.Binding) environment {
	env := environmentOf(old.Env)
	// A row has to follow its bundle.
	if old.BundleDir != b.BundleDir {
		if env["AKM_BUNDLE_DIR"] = p.caller.recorded["AKM_BUNDLE_DIR"]; env["AKM_BUNDLE_DIR"] == "" {
			delete(env, "AKM_BUNDLE_DIR")
		}
	}
	for name, value := range p.caller.recorded {
		if name == "PATH" && holdsEveryFolder(env[name], value) || env[name] == value {
			continue
		}
		p.unrecorded[name] = true
	}
	return env
}

func holdsEveryFolder(path, other string) bool {
	folders := filepath.SplitList(path)
	return !slices.ContainsFunc(filepath.SplitList(other), func(folder string) bool { return !slices.Contains(folders, folder) })
}
