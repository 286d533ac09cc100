package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"akm/ir"
)

// fields is a JSON object, taken apart one level.
type fields map[string]ir.JSON

func fieldsOf[T any](v T) (f fields, err error) {
	data, err := ir.Canonical(v)
	if err != nil {
		return nil, err
	}
	return f, json.Unmarshal(data, &f)
}

// differing returns the sorted keys whose values are not the same in f and g.
func (f fields) differing(g fields) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(f)), maps.Keys(g))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return string(f[key]) == string(g[key]) })
}

// requestFields returns a unit's normalized request, less the hashes of its
// sources, which change with any comment. It is empty if there is no unit.
func requestFields(u *ir.Unit) (fields, error) {
	if u == nil {
		return fields{}, nil
	}
	request := u.Request.Normalized()
	for _, source := range []**ir.Source{&request.Command, &request.PersonaSource} {
		if *source != nil {
			// Nor does it matter where the bundle is, or what it is called there.
			*source = &ir.Source{Adapter: (*source).Adapter, File: (*source).File}
		}
	}
	return fieldsOf(request)
}

// requestChanges names the fields in which two units' requests differ.
func requestChanges(a, b *ir.Unit) ([]string, error) {
	was, err := requestFields(a)
	if err != nil {
		return nil, err
	}
	is, err := requestFields(b)
	return was.differing(is), err
}

// stepFields returns everything about a step that bears on what it does.
func stepFields(step *ir.Step) (fields, error) {
	rest := *step
	rest.Title, rest.Unit, rest.Gate = "", nil, nil
	if rest.SkipWith = nil; step.Block != nil {
		// The steps inside it are compared by themselves.
		rest.Block = new(*step.Block)
		if rest.Block.Steps = nil; step.Callee() != nil {
			rest.Block.Call = new(*step.Callee())
			rest.Block.Call.Path = ""
		}
	}
	all, err := fieldsOf(rest)
	if err != nil {
		return nil, err
	}
	if step.Gate != nil {
		all["gate.maxLoops"], all["gate.approval"] = ir.JSON(strconv.Itoa(step.Gate.MaxLoops)), ir.JSON(strconv.FormatBool(step.Gate.Approval))
	}
	for prefix, unit := range map[string]*ir.Unit{"": step.Unit, "gate.": step.Judge(), "gate.check.": step.Check()} {
		if unit == nil {
			continue
		}
		rules := *unit
		rules.Provenance, rules.Notices, rules.Fallback = nil, nil, nil
		own, err := fieldsOf(rules)
		if err != nil {
			return nil, err
		}
		if unit.Fallback != nil {
			own["fallback"], _ = ir.Encode(unit.Fallbacks()) // Strings always encode.
		}
		delete(own, "request")
		request, err := requestFields(unit)
		if err != nil {
			return nil, err
		}
		maps.Copy(own, request)
		if own["directory"], err = ir.Encode(unit.Request.Context.Dir); err != nil {
			return nil, err
		}
		for key, value := range own {
			all[prefix+key] = value
		}
	}
	return all, nil
}
