package config

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"akm/internal/diag"
	"akm/internal/jsondoc"
)

// field is a node, nil if absent, and its dotted key. The decoder's messages
// name keys and never values, since a value may be a misplaced secret.
type field struct {
	*jsondoc.Node
	path string
}

func (f field) get(key string) field {
	return field{f.Get(key), strings.TrimPrefix(f.path+"."+key, ".")}
}

// absent counts a null as not set, which lets a config undo its base.
func (f field) absent() bool { return f.Node == nil || f.Kind == jsondoc.Null }

func (d *decoder) fault(f field, code, problem, remedy string) {
	d.faults = append(d.faults, f.At.Fault(code, f.path+" "+problem, remedy))
}

func (d *decoder) warn(f field, problem string) {
	d.Warnings = append(d.Warnings, fmt.Sprintf("%s:%d: %s %s", f.At.File, f.At.Line, f.path, problem))
}

var examples = map[jsondoc.Kind]string{
	jsondoc.Bool: "false, with no quotes", jsondoc.Number: "8, with no quotes", jsondoc.String: `"text"`,
	jsondoc.Array: `["first", "second"]`, jsondoc.Object: `{"key": "value"}`,
}

// is reports whether f is set and of the kind. Another kind is a fault.
func (d *decoder) is(f field, kind jsondoc.Kind) bool {
	if !f.absent() && f.Kind != kind {
		d.fault(f, "wrong-type", fmt.Sprintf("must be %s, not %s", kind, f.Kind), "Write it like "+examples[kind]+".")
	}
	return f.Is(kind)
}

// object returns the member of that name, having checked that it is an object.
func (d *decoder) object(parent field, key string) field {
	f := parent.get(key)
	d.is(f, jsondoc.Object)
	return f
}

func (d *decoder) members(f field) []field {
	if !d.is(f, jsondoc.Object) {
		return nil
	}
	fields := make([]field, len(f.Children))
	for i, member := range f.Children {
		fields[i] = field{member, f.path + "." + member.Key}
	}
	return fields
}

func (d *decoder) items(f field) []field {
	if !d.is(f, jsondoc.Array) {
		return nil
	}
	fields := make([]field, len(f.Children))
	for i, item := range f.Children {
		fields[i] = field{item, fmt.Sprintf("%s[%d]", f.path, i)}
	}
	return fields
}

func (d *decoder) require(parent field, key, example string) field {
	f := parent.get(key)
	if f.absent() {
		d.fault(parent, "missing-key", fmt.Sprintf("needs %q", key), fmt.Sprintf("Add %q: %s.", key, example))
	}
	return f
}

func (d *decoder) text(f field) string {
	if !d.is(f, jsondoc.String) {
		return ""
	}
	if strings.TrimSpace(f.Text) == "" {
		d.fault(f, "invalid-value", "is empty", "Give it a value, or remove the key.")
		return ""
	}
	return f.Text
}

func (d *decoder) texts(f field) []string {
	var list []string
	for _, item := range d.items(f) {
		if !item.Is(jsondoc.String) {
			d.fault(item, "wrong-type", "must be a string, not "+string(item.Kind), "Put it in double quotes.")
		}
		list = append(list, item.Text)
	}
	return list
}

func (d *decoder) oneOf(f field, values ...string) string {
	text := d.text(f)
	if text != "" && !slices.Contains(values, text) {
		d.fault(f, "invalid-value", "has an unknown value", "Use one of: "+strings.Join(values, ", ")+".")
		return ""
	}
	return text
}

func (d *decoder) boolean(f field, fallback bool) bool {
	if !d.is(f, jsondoc.Bool) {
		return fallback
	}
	return f.Text == "true"
}

// amount reads a number that is not negative.
func (d *decoder) amount(f field) float64 {
	if !d.is(f, jsondoc.Number) {
		return 0
	}
	v, err := strconv.ParseFloat(f.Text, 64)
	if err != nil || v < 0 {
		d.fault(f, "invalid-value", "is out of range", "Use a number that is 0 or more.")
	}
	return v
}

// positive reads a whole number that is 1 or more, and returns 0 for anything else.
func (d *decoder) positive(f field) int {
	if !d.is(f, jsondoc.Number) {
		return 0
	}
	v, err := strconv.ParseFloat(f.Text, 64)
	if err != nil || v < 1 || v > math.MaxInt32 || v != math.Trunc(v) {
		d.fault(f, "invalid-value", "is out of range", fmt.Sprintf("Use a whole number from 1 to %d.", math.MaxInt32))
		return 0
	}
	return int(v)
}

// only refuses the members of an object that are not among keys.
func (d *decoder) only(object field, keys ...string) {
	for _, member := range d.members(object) {
		if slices.Contains(keys, member.Key) {
			continue
		}
		remedy := "The keys are " + strings.Join(keys, ", ") + "."
		if meant := diag.Suggest(member.Key, keys); meant != "" {
			remedy = "Did you mean " + meant + "?"
		}
		d.fault(member, "unknown-key", "is not a key here", remedy)
	}
}
