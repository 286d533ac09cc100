package resolver

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
)

const secretCode = "secret-not-passed"

func runnerIn(dir string) *ir.Runner {
	runner := &ir.Runner{Dir: dir, RealDir: dir}
	runner.OS, runner.Arch = github.Platform()
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		runner.RealDir = resolved
	}
	return runner
}

// findCallee finds the workflow of a call, which a job may give by its path.
func (f *freeze) findCallee(find lookup, use *workflow.Use) (assets.Asset, error) {
	if use.IsPath() {
		return use.AtPath(f.source.asset.Bundle)
	}
	return f.resolver.find(find)
}

// bindJob checks what a job gives the workflow that it calls.
func (f *freeze) bindJob(use *workflow.Use, callee *freeze) ir.TaskInputs {
	source, at := callee.source, use.Ref.Position
	if source.Format == workflow.YAML && source.Reusable == nil {
		f.refuse(diag.CompositionInvalid, at, "not-reusable", fmt.Sprintf("%s cannot be called by a job", use.Ref.Text), `Add "workflow_call" to its "on".`)
		return ir.TaskInputs{}
	}
	var declared map[string]bool
	if source.Reusable != nil {
		declared = source.Reusable.Secrets
	}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if _, given := inAnyCase(use.Secrets.Named, name); declared[name] && !given && !use.Secrets.Inherit {
			f.refuse(diag.CompositionInvalid, at, secretCode, fmt.Sprintf("%s requires the secret %q", use.Ref.Text, name), `Give it under the job's "secrets", or write "secrets: inherit".`)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(use.Secrets.Named)) {
		if _, known := inAnyCase(declared, name); !known {
			f.refuse(diag.CompositionInvalid, use.Secrets.Named[name].Position, secretCode, fmt.Sprintf("%s declares no secret %q", use.Ref.Text, name),
				`Remove it, or declare it there under "on.workflow_call.secrets".`)
		}
	}
	// As on GitHub, a number or a boolean does for a string.
	params, given := source.ParamsOfCall(), *use
	given.Bindings = slices.Clone(use.Bindings)
	for i, b := range given.Bindings {
		if b.Value == nil || !expr.IsScalar(b.Value) || params[b.Name.Text] == nil {
			continue
		} else if _, err := BindValue(params[b.Name.Text], b.Value); err != nil {
			given.Bindings[i].Value, _ = ir.Encode(expr.Text(b.Value)) // A string always encodes.
		}
	}
	return f.bind(&given, "input", params)
}

func inAnyCase[V any](m map[string]V, name string) (value V, found bool) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key == name || !found && strings.EqualFold(key, name) {
			value, found = m[key], true
		}
	}
	return value, found
}

// giveSecrets has a request's variables set to the secrets that they hold, which a worker reads.
func (f *freeze) giveSecrets(held map[string]workflow.Word, request *ir.Request) {
	for _, variable := range slices.Sorted(maps.Keys(held)) {
		if secret, given := f.secret(held[variable]); given {
			request.EnvAssets = append(request.EnvAssets, ir.EnvAsset{
				Ref: secret.Ref(), Path: secret.Path(), Root: secret.Bundle.Root, Keys: []string{variable}, IsSecret: true,
			})
			continue
		}
		env := map[string]string{}
		maps.Copy(env, request.Env)
		env[variable], request.Env = "", env
	}
}

// secret returns the file of secrets.<name>. An optional one that the caller left out is not given.
func (f *freeze) secret(name workflow.Word) (secret assets.Asset, given bool) {
	owner := f.secretOwner()
	if owner.passed == nil {
		return owner.ownSecret(name, f), true
	}
	if outer, given := inAnyCase(owner.passed.Named, name.Text); given {
		return owner.caller.secret(outer)
	}
	if reusable := owner.source.Reusable; reusable != nil {
		if _, declared := inAnyCase(reusable.Secrets, name.Text); declared {
			return secret, false
		}
	}
	f.refuse(diag.CompositionInvalid, name.Position, secretCode, fmt.Sprintf("the secret %q is not passed on, where %s", name.Text, f.chain()),
		`Add "secrets: inherit" to the job that calls the workflow, or declare the secret under "on.workflow_call.secrets".`)
	return secret, false
}

// secretOwner returns the nearest workflow, from this one to the run's own, that does not inherit its secrets.
func (f *freeze) secretOwner() *freeze {
	for f.passed != nil && f.passed.Inherit {
		f = f.caller
	}
	return f
}

// ownSecret returns a secret of this workflow's bundle, which user names.
func (f *freeze) ownSecret(name workflow.Word, user *freeze) assets.Asset {
	id := "secrets/" + name.Text
	secret := assets.Asset{Bundle: f.source.asset.Bundle, Kind: assets.Secrets, ID: id, File: id}
	// A secret is read at dispatch, so it may be put in place after the freeze.
	if _, err := os.Stat(secret.Path()); err != nil {
		user.warnAt(name.Position, "there is no file %s, and a step fails without it", secret.Path())
	}
	return secret
}
