package backend

import (
	"encoding/json"
	"strings"

	"akm/internal/lazy"
)

var markerPattern = lazy.Regexp(markerPrefix + ` (\S+) BEGIN (\{.*\})`)

// marker is one line that is safe in a crontab comment and in an XML comment.
// JSON escapes line ends and angle brackets, and XML forbids "--".
func marker(id string, origin Origin) string {
	data, _ := json.Marshal(origin) // Strings always encode.
	return markerPrefix + " " + id + " BEGIN " + strings.ReplaceAll(string(data), "--", `-\u002d`)
}

func parseMarker(text string) (id string, origin Origin, ok bool) {
	m := markerPattern().FindStringSubmatch(text)
	if m == nil || json.Unmarshal([]byte(m[2]), &origin) != nil {
		return "", Origin{}, false
	}
	return m[1], origin, true
}
