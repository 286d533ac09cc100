package config

import (
	"slices"
	"strings"

	"akm/internal/diag"
)

// SplitKey splits a dotted key, such as "defaults.engine".
func SplitKey(key string) ([]string, error) {
	path := strings.Split(key, ".")
	if slices.Contains(path, "") {
		return nil, diag.Errorf(diag.InvalidFlagValue, "The key has an empty part.").WithHint("Write it like defaults.engine.")
	}
	return path, nil
}

// knownKeys lists the keys that are read, under the root ("") and under each section of fixed shape.
var knownKeys = map[string][]string{
	"": {
		"configVersion", "extends", "bundles", "defaultBundle", "defaultWriteTarget", "engines", "modelAliases",
		"defaults", "execution", "workflow", "scheduler", "journal", "output", "notify", "webhooks",
	},
	"defaults":  {"engine", "llmEngine", "tools"},
	"execution": {"allowedTools", "sharedEnvBundles"},
	"workflow":  {"judgeEngine", "maxConcurrency", "defaultMapConcurrency"},
	"scheduler": {"enabled", "overlap", "catchUp", "policies"},
	"journal":   {"retention"},
	"output":    {"format", "detail"},
}

// Unread reports whether a key is one that this program never reads, and the
// key that may have been meant, if any.
func Unread(path []string) (meant string, unread bool) {
	for i, name := range path {
		known, fixed := knownKeys[strings.Join(path[:i], ".")]
		if !fixed || slices.Contains(known, name) {
			continue
		}
		if meant = diag.Suggest(name, known); meant != "" {
			meant = strings.Join(slices.Concat(path[:i], []string{meant}, path[i+1:]), ".")
		}
		return meant, true
	}
	return "", false
}
