package health

import (
	"fmt"

	"akm/resolver/config"
)

const (
	retentionCheck = "journal-retention"
	// largeStore is the size, in bytes, past which a store should have a retention.
	largeStore = 1e9
)

func (c *storeSurvey) checkRetention(dirs config.Dirs) Check {
	cfg, err := config.Load(dirs)
	switch {
	case err != nil:
		return newCheck(retentionCheck, Unknown, "Not checked: the config is invalid.")
	case cfg.Journal.Retention == 0 && c.store.Bytes > largeStore:
		return newCheck(retentionCheck, Warn, fmt.Sprintf("The journal holds %.1f GB, and nothing deletes old runs.", float64(c.store.Bytes)/1e9),
			"Set how long to keep them, such as with `akm config set journal.retention 90d`.")
	case cfg.Journal.Retention == 0:
		return newCheck(retentionCheck, Pass, "Every run is kept.")
	case c.lastPass.Error != "":
		return newCheck(retentionCheck, Warn, "The last attempt to apply journal.retention failed. Another follows within an hour, if `akm serve` or a schedule runs.", c.lastPass.Error)
	default:
		return newCheck(retentionCheck, Pass, "Old runs are deleted by `akm serve`, and after scheduled runs.")
	}
}
