package e2e

import (
	"os/exec"
	"testing"
)

// checkEnd holds every test to what akm promises of any use of it.
func (s *Sandbox) checkEnd() {
	s.checkNothingIsLeft()
	if _, measuring := s.tb.(*testing.B); measuring || s.Damaged || s.tb.Failed() || !s.Exists(DataDir+"/journal/format") {
		return
	}
	verify := exec.Command(s.binary, "journal", "verify")
	verify.Env = []string{"HOME=" + s.Home, "AKM_HOST_IDLE_MS=1"}
	if out, err := verify.CombinedOutput(); err != nil {
		s.tb.Errorf("the runs of this test do not replay: %v\n%s", err, out)
	}
	s.checkNothingIsLeft()
}
