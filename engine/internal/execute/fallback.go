package execute

import (
	"fmt"

	"akm/engine/internal/proctree"
	"akm/ir"
	"akm/lowering"
)

// fallBack switches to the exec's fallback program if only that is installed. It
// is decided here, since a worker may have other programs than the freezing machine.
func (a *attempt) fallBack(p *lowering.Process, env variables) {
	fallback, path := a.Request.Exec.Fallback, []string{}
	if value, ok := env["PATH"]; ok {
		path = append(path, "PATH="+value)
	}
	installed := func(program string) bool {
		_, err := proctree.LookPath(program, path, a.dir)
		return err == nil
	}
	if fallback == "" || installed(p.Argv[0]) || !installed(fallback) {
		return
	}
	a.result.Notices = append(a.result.Notices, ir.Notice{
		Code: "fallback-program", Severity: ir.Info, Field: "exec",
		Message: fmt.Sprintf("%s is not on PATH, so %s ran in its place", p.Argv[0], fallback),
	})
	p.Argv[0] = fallback
}
