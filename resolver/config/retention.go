package config

import (
	"strconv"
	"strings"
	"time"

	"akm/internal/jsondoc"
	"akm/internal/lazy"
)

// Journal holds the journal.* settings.
type Journal struct {
	// Retention is how long a run is kept once it is over. Zero keeps it for ever.
	Retention time.Duration
}

const day = 24 * time.Hour

var (
	ageForm = lazy.Regexp(`^(\d{1,5})([dhms])$`)
	// There is no "m": whoever took it for months would lose nearly every run.
	ageUnits = map[string]time.Duration{"d": day, "h": time.Hour, "s": time.Second}
)

func (d *decoder) retention(f field) time.Duration {
	if f.absent() {
		return 0
	}
	const remedy = `Write days, hours or seconds, like "90d" or "12h". Remove the key to keep every run.`
	match := ageForm().FindStringSubmatch(strings.ToLower(strings.TrimSpace(f.Text)))
	if !f.Is(jsondoc.String) || match == nil {
		d.fault(f, "invalid-value", "is not an age: a whole number up to 99999, and its unit", remedy)
		return 0
	}
	count, _ := strconv.Atoi(match[1]) // It is a few digits.
	if match[2] == "m" {
		d.fault(f, "invalid-value", `has the unit "m", which could be minutes or months`, remedy)
	} else if count == 0 {
		d.fault(f, "invalid-value", "is zero, which would keep no run", remedy)
	}
	return time.Duration(count) * ageUnits[match[2]]
}
