package ir

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"akm/internal/lazy"
)

// Expression is the text of one in the language of package expr, without "${{ }}".
//
// Version 1 of the rules has only references: "params.<name>" or
// "steps.<id>.output", then any of ".<name>" and "[<n>]". Root and Select read those.
type Expression string

var (
	referencePattern = lazy.Regexp(
		`^(?:params\.([A-Za-z_]\w*)|steps\.([A-Za-z_][\w-]*)\.output)((?:\.[A-Za-z_][\w-]*|\[\d{1,9}\])*)$`)
	segmentPattern = lazy.Regexp(`\.[^.\[]+|\[\d+\]`)
)

// Root returns the param or the step that r starts from. Both are empty if r
// is no reference.
func (r Expression) Root() (param, step string) {
	m := referencePattern().FindStringSubmatch(string(r))
	if m == nil {
		return "", ""
	}
	return m[1], m[2]
}

// Select follows r's path from the value of its root.
func (r Expression) Select(root JSON) (JSON, error) {
	m := referencePattern().FindStringSubmatch(string(r))
	if m == nil {
		return nil, fmt.Errorf("%q is not a reference", r)
	}
	at, value := strings.TrimSuffix(string(r), m[3]), root
	for _, segment := range segmentPattern().FindAllString(m[3], -1) {
		next, lacks := descend(value, segment)
		if next == nil {
			return nil, fmt.Errorf("%s does not resolve: %s %s", r, at, lacks)
		}
		at, value = at+segment, next
	}
	return value, nil
}

// descend returns the member that segment names, or else what value lacks.
func descend(value JSON, segment string) (member JSON, lacks string) {
	if name, ok := strings.CutPrefix(segment, "."); ok {
		var object map[string]JSON
		if json.Unmarshal(value, &object) != nil || object == nil {
			return nil, "is not an object"
		}
		return object[name], fmt.Sprintf("has no key %q", name)
	}
	var list []JSON
	if json.Unmarshal(value, &list) != nil || list == nil {
		return nil, "is not an array"
	}
	index, err := strconv.Atoi(strings.Trim(segment, "[]"))
	if err != nil || index >= len(list) {
		return nil, fmt.Sprintf("has %d items", len(list))
	}
	return list[index], ""
}
