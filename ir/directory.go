package ir

import (
	"iter"
	"path/filepath"
)

// Units yields every unit, judges included.
func (p *Plan) Units() iter.Seq[*Unit] {
	return func(yield func(*Unit) bool) {
		for step := range p.Steps() {
			for _, u := range step.Units() {
				if !yield(u) {
					return
				}
			}
		}
	}
}

// WorkDir returns the directory that the flags name for the steps: Cwd, taken
// from Dir. It is empty if they name none.
func (f Flags) WorkDir() string {
	if filepath.IsAbs(f.Cwd) || f.Dir == "" {
		return f.Cwd
	}
	return filepath.Join(f.Dir, f.Cwd)
}

// WorkDir returns the directory that the plan was frozen to run in. An engine
// with a workspace of its own may run elsewhere.
func (p *Plan) WorkDir() (dir string) {
	if dir = p.Flags.WorkDir(); dir != "" {
		return dir
	}
	for u := range p.Units() {
		if u.Request.Exec != nil {
			return u.Request.Context.Dir
		} else if dir == "" {
			dir = u.Request.Context.Dir
		}
	}
	return dir
}

// Move changes each of the plan's paths that lies in one directory to lie in another.
func (p *Plan) Move(from, to string) {
	move := func(paths ...*string) {
		for _, path := range paths {
			if inside, err := filepath.Rel(from, *path); err == nil && filepath.IsLocal(inside) {
				*path = filepath.Join(to, inside)
			}
		}
	}
	if p.Flags.Cwd != "" {
		p.Flags.Cwd = p.Flags.WorkDir()
	}
	move(&p.Path, &p.Flags.Dir, &p.Flags.Cwd, &p.Flags.Target)
	if p.Runner != nil {
		move(&p.Runner.Dir, &p.Runner.RealDir)
	}
	for i := range p.Sources {
		move(&p.Sources[i].Path)
	}
	for step := range p.Steps() {
		if call := step.Callee(); call != nil {
			move(&call.Path)
		}
	}
	for u := range p.Units() {
		move(&u.Request.Context.Dir)
		for i := range u.Request.EnvAssets {
			asset := &u.Request.EnvAssets[i]
			move(&asset.Path, &asset.Root)
			for j := range asset.Secrets {
				move(&asset.Secrets[j].Path, &asset.Secrets[j].Root)
			}
		}
		if engine := u.Request.Engine; engine != nil {
			if move(&engine.Bin); engine.Credential != nil {
				move(&engine.Credential.File)
			}
		}
	}
}
