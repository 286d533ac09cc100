package execute

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"akm/internal/secret"
	"akm/ir"
)

// maxSecretFile bounds an env asset, a secret and a key file.
const maxSecretFile = 1 << 20

// readSecrets gathers all that the attempt must scrub, and returns the variables
// that its request binds: the literal ones, and over them the env assets'.
func (a *attempt) readSecrets() (variables, error) {
	a.learnPlanSecrets()
	if engine := a.Request.Engine; engine != nil && engine.Credential != nil {
		a.secrets = secret.Join(a.secrets, a.executor.keys(*engine.Credential))
	}
	if exec := a.Request.Exec; exec != nil {
		for _, name := range exec.PassEnv {
			a.secrets = a.secrets.WithGiven(name, a.executor.host.all[name])
		}
	}
	bound := variables{}
	for name, value := range a.Request.Env {
		bound[name] = value
		if _, computed := a.computed[name]; computed {
			// It comes from a param or a result, so to scrub it from results would hide nothing.
			a.secrets = secret.Join(a.secrets, secret.Set{}.WithVariable(name, value).Suspected())
		} else {
			a.secrets = a.secrets.WithVariable(name, value)
		}
	}
	for _, asset := range a.Request.EnvAssets {
		values, secrets, err := a.executor.readEnvAsset(asset)
		if a.secrets = secret.Join(a.secrets, secrets); err != nil {
			return nil, fmt.Errorf("reading %s: %w", asset.Ref, err)
		}
		maps.Copy(bound, values)
	}
	for _, name := range a.Request.Redact {
		a.secrets = a.secrets.With(name, a.executor.host.all[name], bound[name])
	}
	return bound, nil
}

// apiKey returns the key of the request's engine, which may have none.
func (a *attempt) apiKey() (string, error) {
	engine := a.Request.Engine
	credential := engine.Credential
	if credential == nil {
		return "", nil
	}
	var remedies []string
	for _, name := range credential.Env {
		if key := strings.TrimSpace(a.executor.host.all[name]); key != "" {
			return key, nil
		}
		if a.executor.release != nil {
			name += " for the worker, with --allow-env " + name
		}
		remedies = append(remedies, "set "+name)
	}
	if credential.File != "" {
		if err := a.executor.mayRead(credential.File); err != nil {
			return "", fail(ir.ReasonAuth, "reading the API key of engine %q: %v", engine.Name, err)
		}
		key, err := readValue(credential.File)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fail(ir.ReasonAuth, "reading the API key of engine %q: %v", engine.Name, err)
		}
		if key = strings.TrimSpace(key); key != "" {
			// The file may have changed since readSecrets.
			a.secrets = a.secrets.WithAPIKey(credential.File, key)
			return key, nil
		}
		remedies = append(remedies, "put it in "+credential.File)
	}
	if credential.Optional {
		return "", nil
	}
	return "", fail(ir.ReasonAuth, "engine %q has no API key: %s", engine.Name, strings.Join(remedies, " or "))
}

// readEnvAsset returns the variables that an asset injects, and its secrets. With an
// error, it still returns those that could be read.
func (e *Executor) readEnvAsset(asset ir.EnvAsset) (values variables, secrets secret.Set, err error) {
	if asset.IsSecret {
		return e.readWholeSecret(asset)
	}
	var faults []error
	contents, unread := map[string]string{}, map[string]error{}
	for _, s := range asset.Secrets {
		contents[s.Placeholder], unread[s.Placeholder] = e.readSecret(s)
		secrets = secrets.With(s.Placeholder, contents[s.Placeholder])
	}
	list, err := e.readDotenv(asset)
	values = variables{}
	for _, variable := range list {
		value := variable.Value
		if slices.Contains(asset.Keys, variable.Name) {
			for _, p := range secret.Placeholders(value) {
				fault, known := unread[p.Text]
				if !known {
					fault = errors.New("this secret was added after the run started: start a new run to use it")
				}
				if fault != nil {
					faults = append(faults, fmt.Errorf("%s:%d: %s: %w", asset.Path, variable.Line, p.Text, fault))
				}
			}
			value = secret.Expand(value, contents)
			values[variable.Name] = value
		}
		secrets = secrets.WithGiven(variable.Name, value)
	}
	if err != nil {
		return values, secrets, err
	}
	for _, name := range asset.Keys {
		if _, ok := values[name]; !ok {
			faults = append(faults, fmt.Errorf("%s no longer sets %s, as it did when the run started: put it back, or start a new run", asset.Path, name))
		}
	}
	return values, secrets, errors.Join(faults...)
}

// readWholeSecret is readEnvAsset for a file that is one secret.
func (e *Executor) readWholeSecret(asset ir.EnvAsset) (values variables, secrets secret.Set, err error) {
	value, err := e.readSecret(ir.Secret{Path: asset.Path, Root: asset.Root})
	values = variables{}
	for _, name := range asset.Keys {
		values[name] = value
	}
	return values, secrets.With(asset.Ref, value), err
}

func (e *Executor) readDotenv(asset ir.EnvAsset) ([]secret.Variable, error) {
	if err := e.mayRead(asset.Path); err != nil {
		return nil, err
	}
	path, err := resolveInside(asset.Root, asset.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", asset.Path, err)
	}
	data, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	list, faults := secret.ParseDotenv(asset.Path, data)
	for _, fault := range faults {
		err = errors.Join(err, errors.New(fault.String()))
	}
	return list, err
}

func (e *Executor) readSecret(s ir.Secret) (string, error) {
	if err := e.mayRead(s.Path); err != nil {
		return "", err
	}
	path, err := resolveInside(s.Root, s.Path)
	if err != nil {
		return "", err
	}
	return readValue(path)
}

// readValue reads a file that holds one value, less a byte-order mark and one line ending.
func readValue(path string) (string, error) {
	data, err := readBounded(path)
	value := strings.TrimPrefix(string(data), "\ufeff")
	return strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r"), err
}

func readBounded(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer, past any timeout.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSecretFile+1))
	if len(data) > maxSecretFile {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return data, err
}
