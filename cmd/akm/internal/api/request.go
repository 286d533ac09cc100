package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
	"akm/ir"
)

const (
	maxBodyBytes = 1 << 20
	maxKeyBytes  = 255
	// patience is how long a client gets to send its body, or to take one write.
	patience = 30 * time.Second
)

func invalid(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.InvalidFlagValue, format, args...)
}

// read returns the body, if it has no more than so many bytes.
func (c *call) read(most int64) ([]byte, error) {
	tooLarge := withStatus(http.StatusRequestEntityTooLarge, invalid("the body is larger than %d MiB", most>>20).WithHint("Put large data in a file, and pass its path."))
	if c.request.ContentLength > most {
		return nil, tooLarge
	}
	// These fail only on a connection that has gone.
	control := http.NewResponseController(c.writer)
	_ = control.SetReadDeadline(time.Now().Add(patience))
	data, err := io.ReadAll(http.MaxBytesReader(c.writer, c.request.Body, most))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, invalid("the body cannot be read: %w", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return data, nil
}

// canonical reads a body that must be one JSON value. A blank one is an empty object.
func canonical(data []byte) (ir.JSON, error) {
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return ir.JSON("{}"), nil
	}
	value, err := ir.Canonicalize(data)
	if err != nil {
		return nil, invalid("the body: %w", err)
	}
	return value, nil
}

// decode reads a JSON object into a struct. It must have each field that is not
// omitempty, and no member that is not a field.
func decode[Body any](data []byte) (body Body, err error) {
	if data, err = canonical(data); err != nil {
		return body, err
	}
	var members map[string]ir.JSON
	if json.Unmarshal(data, &members) != nil || members == nil {
		return body, invalid("the body is not a JSON object")
	}
	var names, missing []string
	for field := range reflect.TypeFor[Body]().Fields() {
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
		if names = append(names, name); !optional && slices.Contains([]string{"", "null", `""`}, string(members[name])) {
			missing = append(missing, name)
		}
	}
	if err := checkNames("member", slices.Sorted(maps.Keys(members)), names); err != nil {
		return body, err
	} else if missing != nil {
		return body, diag.Errorf(diag.MissingArgument, "the body needs %q", missing[0])
	}
	err = json.Unmarshal(data, &body)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return body, invalid("%q must be %s", wrong.Field, kindNames[wrong.Type.Kind()])
	}
	return body, err
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Map: "an object",
	reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.Float64: "a finite number",
}

func checkNames(what string, given, known []string) error {
	for _, name := range given {
		if slices.Contains(known, name) {
			continue
		}
		return diag.Errorf(diag.UnknownFlag, "unknown %s: %.100q", what, name).WithHint("This route takes %s.", cmp.Or(strings.Join(known, ", "), "none"))
	}
	return nil
}

// checkQuery refuses a query that has anything but the route's parameters, each once and of its type.
func (r route) checkQuery(request *http.Request) error {
	query, err := url.ParseQuery(request.URL.RawQuery)
	if err != nil {
		return invalid("the query cannot be read: %w", err)
	}
	var names []string
	for _, p := range r.parameters {
		if p.In != "query" {
			continue
		}
		names = append(names, p.Name)
		values := query[p.Name]
		if len(values) == 0 {
			continue
		}
		switch _, notCount := strconv.ParseUint(values[0], 10, 31); {
		case len(values) > 1:
			return invalid("%s is given %d times", p.Name, len(values))
		case p.Schema.Type == "integer" && notCount != nil:
			return invalid("%s must be a whole number, 0 or more", p.Name)
		case p.Schema.Type == "boolean" && values[0] != "true" && values[0] != "false":
			return invalid("%s must be true or false", p.Name)
		case p.Schema.Enum != nil && !slices.Contains(p.Schema.Enum, values[0]):
			return invalid("%s takes one of %s", p.Name, strings.Join(p.Schema.Enum, ", "))
		}
	}
	return checkNames("query parameter", slices.Sorted(maps.Keys(query)), names)
}

// text, flag and count return a parameter that checkQuery has passed, or its default.
func (c *call) text(p parameter) string {
	return cmp.Or(c.request.URL.Query().Get(p.Name), strings.Trim(string(p.Schema.Default), `"`))
}

func (c *call) flag(p parameter) bool { return c.text(p) == "true" }

func (c *call) count(p parameter) int {
	n, _ := strconv.Atoi(c.text(p))
	return n
}

// key returns a header that makes a repeat of the request count once. It is empty if there is none.
func (c *call) key(p parameter) (string, error) {
	values := c.request.Header.Values(p.Name)
	if len(values) == 0 {
		return "", nil
	} else if len(values) > 1 || values[0] == "" || len(values[0]) > maxKeyBytes {
		return "", invalid("%s must be given once, with 1 to %d bytes", p.Name, maxKeyBytes)
	}
	return values[0], nil
}

// params are a workflow's, by name. Each value is canonical.
type params map[string]ir.JSON

func (p params) flags() (flags []app.Flag) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		flags = append(flags, app.Flag{Name: name, Value: string(p[name]), Typed: true})
	}
	return flags
}
