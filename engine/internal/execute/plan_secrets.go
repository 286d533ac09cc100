package execute

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"akm/internal/secret"
	"akm/ir"
)

const (
	// maxCachedAssets keeps a long-lived worker from holding every env asset it has met.
	maxCachedAssets = 1 << 14
	// settled is the age from which a file cannot change and keep its time.
	settled = 2 * time.Second
)

// learnPlanSecrets adds the secrets of the plan's other units, which a step can
// come by through a file. What cannot be read fails only the units that need it.
func (a *attempt) learnPlanSecrets() {
	sets, declared := []secret.Set{a.secrets}, slices.Clone(a.Request.Redact)
	for _, c := range a.Credentials {
		if c.Declared {
			declared = append(declared, c.Env...)
		}
	}
	for _, c := range a.Credentials {
		var set secret.Set
		switch {
		case c.Asset != nil:
			found := a.executor.assetSecrets(*c.Asset)
			set = found.secrets
			for _, name := range declared {
				set = set.With(name, found.values[name])
			}
		case c.Declared:
			set = set.With(c.Env[0], a.executor.host.all[c.Env[0]], c.Literal)
		case c.Literal != "":
			set = set.WithVariable(c.Env[0], c.Literal)
		default:
			set = a.executor.keys(c)
		}
		sets = append(sets, set)
	}
	a.secrets = secret.Join(sets...)
}

// keys returns all that a credential may stand for.
func (e *Executor) keys(credential ir.Credential) (set secret.Set) {
	for _, name := range credential.Env {
		set = set.WithAPIKey(name, e.host.all[name])
	}
	if credential.File != "" && e.mayRead(credential.File) == nil {
		key, _ := readValue(credential.File)
		set = set.WithAPIKey(credential.File, key)
	}
	return set
}

// assetCache spares each attempt the parsing of every env asset of its plan.
type assetCache struct {
	mu    sync.Mutex
	found map[string]assetContent
}

type assetContent struct {
	// version changes when the asset's file or one of its secrets does.
	version string
	values  variables
	secrets secret.Set
}

// assetSecrets returns as much of an env asset as can be read, and is released.
func (e *Executor) assetSecrets(asset ir.EnvAsset) assetContent {
	paths := []string{asset.Path}
	for _, s := range asset.Secrets {
		paths = append(paths, s.Path)
	}
	key, cache := strings.Join(slices.Concat(paths, asset.Keys), "\x00"), &e.assets
	version, stable := fileVersions(paths)
	cache.mu.Lock()
	content := cache.found[key]
	cache.mu.Unlock()
	if content.version == version {
		return content
	}
	content = assetContent{version: version}
	content.values, content.secrets, _ = e.readEnvAsset(asset)
	if stable {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		if cache.found == nil || len(cache.found) >= maxCachedAssets {
			cache.found = map[string]assetContent{}
		}
		cache.found[key] = content
	}
	return content
}

// fileVersions is stable if any later change to the files would show in it.
func fileVersions(paths []string) (version string, stable bool) {
	var b strings.Builder
	stable = true
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(&b, info.ModTime().UnixNano(), info.Size(), info.Mode())
			stable = stable && time.Since(info.ModTime()) > settled
		}
		b.WriteByte(';')
	}
	return b.String(), stable
}
