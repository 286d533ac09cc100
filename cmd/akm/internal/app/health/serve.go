package health

import (
	"fmt"

	"akm/engine"
)

// checkServe says nothing where no `akm serve` runs.
func (r *Report) checkServe(s *engine.Supervisor) {
	if s == nil {
		return
	}
	who := fmt.Sprintf("`akm serve` (process %d on %s)", s.PID, s.Machine)
	check := newCheck("serve", Pass, who+" can start steps.")
	switch {
	case s.PID == 0:
		check = newCheck("serve", Warn, "`akm serve` is of an earlier release, or does not answer. Restart it.")
	case s.Problem != "":
		check = newCheck("serve", Fail, who+" cannot start steps. Restart it.", s.Problem)
	case s.Replaced:
		check.Message += " Its program has been replaced or removed, and it runs the old version until you restart it."
	}
	r.HardChecks = append(r.HardChecks, check)
}
