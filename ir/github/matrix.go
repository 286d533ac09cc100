package github

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
	"akm/ir/expr"
)

// maxCombinations bounds a matrix before its exclusions.
const maxCombinations = 10_000

// A leg is one combination of a matrix's values. An entry of "include" or "exclude" has the same form.
type leg map[string]ir.JSON

// Dimensions takes apart a matrix that an expression gave, and keeps the order of its keys.
func Dimensions(matrix ir.JSON) (all []ir.Dimension, err error) {
	decoder := json.NewDecoder(bytes.NewReader(matrix))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("the matrix is not an object: parse text with fromJSON(), and put a list under a key such as include")
	}
	for decoder.More() {
		var d ir.Dimension
		key, err := decoder.Token()
		if d.Key = fmt.Sprint(key); err == nil {
			err = decoder.Decode(&d.Values)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}

// Legs returns a matrix's legs as canonical objects, in GitHub's order: the
// combinations, of which the last key changes fastest, and then each entry of
// "include" that fits none of them.
func Legs(matrix []ir.Dimension) ([]ir.JSON, error) {
	var include, exclude, legs []leg
	// keys has each key of the combinations as it is written, by its lower case.
	keys := map[string]string{}
	for _, d := range matrix {
		var err error
		switch d.Key {
		case "include":
			include, err = entries(d)
		case "exclude":
			exclude, err = entries(d)
		default:
			if keys[strings.ToLower(d.Key)] != "" || len(keys) == ir.MaxLegs {
				return nil, fmt.Errorf("the matrix has the key %.64q twice, or more than %d keys", d.Key, ir.MaxLegs)
			}
			keys[strings.ToLower(d.Key)] = d.Key
			legs, err = combine(legs, d)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, entry := range exclude {
		filter, other := entry.split(keys)
		if len(other) > 0 {
			return nil, fmt.Errorf(`"exclude" names %.64q, which is no key of the matrix`, slices.Min(slices.Collect(maps.Keys(other))))
		}
		legs = slices.DeleteFunc(legs, filter.matches)
	}
	combinations := len(legs)
	for i := 0; i < len(include) && len(legs) <= ir.MaxLegs; i++ {
		filter, extra := include[i].split(keys)
		fits := false
		for _, l := range legs[:combinations] {
			if filter.matches(l) {
				fits = true
				maps.Copy(l, extra)
			}
		}
		if !fits {
			legs = append(legs, include[i])
		}
	}
	return encode(legs)
}

func encode(legs []leg) (encoded []ir.JSON, err error) {
	if len(legs) == 0 {
		return nil, errors.New(`the matrix has no legs: if that can happen, give the job an "if" that skips it`)
	} else if len(legs) > ir.MaxLegs {
		return nil, fmt.Errorf("the matrix has more than %d legs", ir.MaxLegs)
	}
	encoded = make([]ir.JSON, len(legs))
	for i, size := 0, 0; i < len(legs) && err == nil; i++ {
		encoded[i], err = ir.Canonical(legs[i])
		if size += len(encoded[i]); size > ir.MaxPlanBytes {
			err = errors.New("the legs of the matrix are larger than 64 MiB")
		}
	}
	return encoded, err
}

// combine returns each of the legs with each value of one more key.
func combine(legs []leg, d ir.Dimension) (combined []leg, err error) {
	var values []ir.JSON
	switch {
	case json.Unmarshal(d.Values, &values) != nil || values == nil:
		return nil, fmt.Errorf("%.64q in the matrix is not a list: write it as [a, b], or parse text with fromJSON()", d.Key)
	case len(values) == 0:
		return nil, fmt.Errorf(`%.64q in the matrix has no values: if that can happen, give the job an "if" that skips it`, d.Key)
	case legs == nil:
		legs = []leg{{}}
	}
	if len(legs)*len(values) > maxCombinations {
		return nil, fmt.Errorf("the matrix has more than %d combinations, and may have %d legs", maxCombinations, ir.MaxLegs)
	}
	for _, l := range legs {
		for i, value := range values {
			next := l
			if i < len(values)-1 {
				next = maps.Clone(l)
			}
			next[d.Key], combined = value, append(combined, next)
		}
	}
	return combined, nil
}

func entries(d ir.Dimension) (list []leg, err error) {
	if json.Unmarshal(d.Values, &list) != nil || list == nil || slices.ContainsFunc(list, func(l leg) bool { return len(l) == 0 }) {
		return nil, fmt.Errorf("%q in the matrix is not a list of mappings, each with at least one key", d.Key)
	} else if len(list) > ir.MaxLegs {
		return nil, fmt.Errorf("%q in the matrix has more than %d entries", d.Key, ir.MaxLegs)
	}
	return list, nil
}

// split parts an entry's members into those under the keys of the combinations, and the others.
func (l leg) split(keys map[string]string) (known, other leg) {
	known, other = leg{}, leg{}
	for _, key := range slices.Sorted(maps.Keys(l)) {
		if written, ok := keys[strings.ToLower(key)]; ok {
			known[written] = l[key]
		} else {
			other[key] = l[key]
		}
	}
	return known, other
}

// matches reports whether every scalar in the filter, at any depth, equals what other has in that place.
func (l leg) matches(other leg) bool {
	for key, wanted := range l {
		if !fits(wanted, other[key]) {
			return false
		}
	}
	return true
}

func fits(wanted, value ir.JSON) bool {
	if expr.IsScalar(wanted) {
		return expr.Equal(wanted, value)
	}
	return membersOf(wanted).matches(membersOf(value))
}

// membersOf returns an object's members by their lower-case keys, or a list's by their indexes.
func membersOf(value ir.JSON) leg {
	var (
		object leg
		list   []ir.JSON
	)
	members := leg{}
	if json.Unmarshal(value, &object) != nil {
		_ = json.Unmarshal(value, &list) // A scalar has no members.
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		members[strings.ToLower(key)] = object[key]
	}
	for i, item := range list {
		members[fmt.Sprint(i)] = item
	}
	return members
}

// Fill replaces each template in a value by what compute gives for it. As on
// GitHub, an item of a list that gives a list stands for all of that list's items.
func Fill(value ir.JSON, compute func(ir.Template) (ir.JSON, error)) (_ ir.JSON, err error) {
	var (
		text   ir.Template
		object leg
		list   []ir.JSON
	)
	switch {
	case !ir.Template(value).Computed():
		return value, nil
	case json.Unmarshal(value, &text) == nil:
		return compute(text)
	case json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if object[key], err = Fill(object[key], compute); err != nil {
				return nil, err
			}
		}
		return ir.Encode(object)
	}
	if err := json.Unmarshal(value, &list); err != nil {
		return nil, err
	}
	filled := []ir.JSON{}
	for _, item := range list {
		result, err := Fill(item, compute)
		if err != nil {
			return nil, err
		}
		var items []ir.JSON
		if !expr.IsScalar(item) || json.Unmarshal(result, &items) != nil || items == nil {
			items = []ir.JSON{result}
		}
		filled = append(filled, items...)
	}
	return ir.Encode(filled)
}
