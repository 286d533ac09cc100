package lowering

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"akm/internal/lazy"
)

// retryAfter reads the HTTP header, which holds seconds or a date, unless the more
// exact retry-after-ms came with it.
func retryAfter(header, milliseconds string, now time.Time) time.Time {
	if wait, err := time.ParseDuration(strings.TrimSpace(milliseconds) + "ms"); err == nil && wait >= 0 {
		return now.Add(wait)
	}
	header = strings.TrimSpace(header)
	if wait, err := time.ParseDuration(header + "s"); err == nil && wait >= 0 {
		return now.Add(wait)
	}
	at, _ := http.ParseTime(header) // What is no date gives the zero time.
	return at
}

var (
	// "usage limit reached|1798236000"
	resetEpoch = lazy.Regexp(`\|(\d{10})\b`)
	// "try again in 2 hours 5 minutes", "reset after 1h2m3s", "retry in 1.5s"
	resetDelay = lazy.Regexp(`(?i)(?:again|retry|retrying|resets?) (?:in|after) ~?((?:[\d.]+ ?[a-z]+(?:, | and | )?)+)`)
	delayPart  = lazy.Regexp(`([\d.]+) ?(ms|milli|[dhms])`)
	// "resets 3pm (Europe/Paris)", "resets Oct 9, 10am", "again at Feb 3rd, 2027 5:10 PM"
	resetClock = lazy.Regexp(`(?i)(?:again|resets?) (?:at |on )?(?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?` +
		`(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`)
)

// resetTime returns when a message says that a limit ends, or the zero time.
func resetTime(message string, now time.Time) time.Time {
	if m := resetEpoch().FindStringSubmatch(message); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	if m := resetDelay().FindStringSubmatch(message); m != nil {
		if wait := delay(strings.ToLower(m[1])); wait > 0 {
			return now.Add(wait)
		}
	}
	if m := resetClock().FindStringSubmatch(message); m != nil {
		return wallClock{m[1], m[2], m[3], m[4], m[5], m[6], m[7]}.next(now)
	}
	return time.Time{}
}

func delay(words string) time.Duration {
	units := map[string]time.Duration{
		"ms": time.Millisecond, "milli": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
	var total time.Duration
	for _, part := range delayPart().FindAllStringSubmatch(words, -1) {
		n, _ := strconv.ParseFloat(part[1], 64)
		total += time.Duration(n * float64(units[part[2]]))
	}
	return total
}

// wallClock is a time as people write it. Only hour and half are always given.
type wallClock struct{ month, day, year, hour, minute, half, zone string }

// next returns the first such time after now. One that has only just passed is
// not tomorrow's: the limit is about to lift, and the result is the zero time.
func (w wallClock) next(now time.Time) time.Time {
	const justPassed = 15 * time.Minute
	if w.zone != "" {
		zone, err := time.LoadLocation(w.zone)
		if err != nil {
			return time.Time{}
		}
		now = now.In(zone)
	}
	text := strings.Join([]string{
		cmp.Or(w.month, now.Format("Jan")), cmp.Or(w.day, now.Format("2")), cmp.Or(w.year, now.Format("2006")),
		w.hour, cmp.Or(w.minute, "00"), strings.ToUpper(w.half),
	}, " ")
	at, err := time.ParseInLocation("Jan 2 2006 3 04 PM", text, now.Location())
	switch {
	case err != nil:
		return time.Time{}
	case at.After(now):
		return at
	case now.Sub(at) < justPassed || w.year != "":
		return time.Time{}
	case w.month == "":
		return at.AddDate(0, 0, 1)
	default:
		return at.AddDate(1, 0, 0)
	}
}
