package cron

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Containers often have no zone files.

	"akm/internal/lazy"

	robfig "github.com/robfig/cron/v3"
)

// Schedule is a parsed schedule. It is never changed, so it may be shared.
type Schedule struct {
	// Each field lists its values in order, and is nil when it restricts
	// nothing. Sunday is 0. When Days and Weekdays are both set, a date that
	// matches either is due.
	Minutes, Hours, Days, Months, Weekdays []int
	// Zone is nil unless a CRON_TZ prefix names one.
	Zone *time.Location

	// calendar is in UTC, which stands for a wall clock that never jumps.
	calendar robfig.SpecSchedule
}

type field struct {
	name     string
	min, max int
	names    []string // names[0] stands for min
}

var (
	fields = [5]field{
		{"minute", 0, 59, nil},
		{"hour", 0, 23, nil},
		{"day", 1, 31, nil},
		{"month", 1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
		{"weekday", 0, 7, strings.Fields("sun mon tue wed thu fri sat")},
	}
	aliases = map[string]string{
		"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
		"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
	}
	itemSyntax = lazy.Regexp(`^(?:\*|(\w+)(?:-(\w+))?)(?:/(\d+))?$`)
)

// Parse reads five fields or an alias such as @daily, after an optional
// "CRON_TZ=Zone " prefix. It refuses a schedule that no date matches. The
// error is one line that does not repeat the whole schedule.
func Parse(text string) (*Schedule, error) {
	s := &Schedule{}
	words := strings.Fields(text)
	if len(words) > 0 && strings.HasPrefix(words[0], "CRON_TZ=") {
		name := strings.TrimPrefix(words[0], "CRON_TZ=")
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" || name == "Local" {
			return nil, fmt.Errorf("unknown time zone %q; use a name such as Europe/Berlin or UTC", name)
		}
		s.Zone, words = zone, words[1:]
	}
	if len(words) > 0 && strings.HasPrefix(words[0], "@") {
		expanded, ok := aliases[strings.ToLower(strings.Join(words, " "))]
		if !ok {
			return nil, fmt.Errorf("unknown alias %q; use @hourly, @daily, @midnight, @weekly, @monthly or @yearly", strings.Join(words, " "))
		}
		words = strings.Fields(expanded)
	}
	if len(words) != len(fields) {
		return nil, fmt.Errorf("a schedule has 5 fields (minute hour day month weekday), not %d", len(words))
	}
	for i, f := range fields {
		var err error
		if words[i], err = f.normalize(words[i]); err != nil {
			return nil, err
		}
	}
	parsed, err := robfig.ParseStandard("CRON_TZ=UTC " + strings.Join(words, " "))
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*robfig.SpecSchedule)
	if !ok || spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("the schedule can never fire: none of its months has such a day")
	}
	s.calendar = *spec
	s.Minutes, s.Hours, s.Months = values(spec.Minute, 60), values(spec.Hour, 24), values(spec.Month, 12)
	s.Days, s.Weekdays = values(spec.Dom, 31), values(spec.Dow, 7)
	if (spec.Dom|spec.Dow)&star == 0 && (s.Days == nil || s.Weekdays == nil) {
		// Either field may match, and one of them, such as 1-31, always does.
		s.Days, s.Weekdays = nil, nil
	}
	return s, nil
}

// star is the bit with which robfig marks a field written as "*".
const star = 1 << 63

func values(set uint64, size int) []int {
	set &^= star
	if bits.OnesCount64(set) == size {
		return nil
	}
	var list []int
	for ; set != 0; set &= set - 1 {
		list = append(list, bits.TrailingZeros64(set))
	}
	return list
}

// normalize checks a field and rewrites it in numbers. robfig alone would
// refuse 7 as Sunday, accept "1,,2" and "*/90", and not name the faulty field.
func (f field) normalize(text string) (string, error) {
	items := strings.Split(strings.ToLower(text), ",")
	for i, item := range items {
		var err error
		if items[i], err = f.normalizeItem(item); err != nil {
			return "", fmt.Errorf("%s field %q: %w", f.name, text, err)
		}
	}
	return strings.Join(items, ","), nil
}

func (f field) normalizeItem(item string) (string, error) {
	m := itemSyntax().FindStringSubmatch(item)
	if m == nil {
		return "", errors.New("write *, a value, a range such as 1-5, a step such as */2, or a list of those")
	}
	weekday := f.name == "weekday"
	last := f.max
	if weekday {
		last = int(time.Saturday)
	}
	step := 1
	if m[3] != "" {
		var err error
		if step, err = strconv.Atoi(m[3]); err != nil || step < 1 || step > last-f.min+1 {
			return "", fmt.Errorf("the step must be from 1 to %d", last-f.min+1)
		}
	}
	if m[1] == "" {
		return item, nil
	}
	from, err := f.value(m[1])
	if err != nil {
		return "", err
	}
	to := from
	if m[2] != "" {
		if to, err = f.value(m[2]); err != nil {
			return "", err
		}
	} else if m[3] != "" {
		to = max(from, last)
	}
	if weekday && to == 0 && from > 0 {
		to = 7
	}
	switch {
	case from > to:
		return "", fmt.Errorf("a range cannot run backwards; write %d-%d,%d-%d", from, last, f.min, to)
	case weekday && from == 7:
		return "0", nil
	case weekday && to == 7 && (to-from)%step == 0:
		return fmt.Sprintf("%d-%d/%d,0", from, last, step), nil
	}
	return fmt.Sprintf("%d-%d/%d", from, min(to, last), step), nil
}

func (f field) value(word string) (int, error) {
	if i := slices.Index(f.names, word); i >= 0 {
		return f.min + i, nil
	}
	n, err := strconv.Atoi(word)
	if err == nil && n >= f.min && n <= f.max {
		return n, nil
	}
	if f.names != nil {
		return 0, fmt.Errorf("%s is not from %d to %d, or from %s to %s", word, f.min, f.max, f.names[0], f.names[len(f.names)-1])
	}
	return 0, fmt.Errorf("%s is not from %d to %d", word, f.min, f.max)
}
