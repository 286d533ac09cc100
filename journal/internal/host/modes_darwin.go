package host

import "os/exec"

// startBoundByModes only starts the host. File modes cannot be made to apply to root here, so root's
// host checks every block as it starts.
func startBoundByModes(cmd *exec.Cmd, _ string) error { return cmd.Start() }
