package resolver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"akm/internal/diag"
	"akm/internal/secret"
	"akm/ir"
	"akm/schemas"
)

// Flag is one occurrence of --name on a command line.
type Flag struct {
	Name, Value string
	// Bare says that no value was given.
	Bare bool
	// Typed says that Value is JSON, which is taken as it is.
	Typed bool
}

// text is the value as a command line would have it.
func (f Flag) text() (text string) {
	if !f.Typed || json.Unmarshal([]byte(f.Value), &text) != nil {
		return f.Value
	}
	return text
}

// BindParams returns the canonical JSON object that flags and defaults give to
// the declared params, which are a plan's Params. A declaration with
// "required": true at its root must be given. Neither the error nor the
// warnings hold a value.
func BindParams(declared map[string]ir.JSON, flags []Flag) (params ir.JSON, warnings []string, err error) {
	names := slices.Sorted(maps.Keys(declared))
	given := map[string][]Flag{}
	for _, flag := range flags {
		if _, ok := declared[flag.Name]; !ok {
			return nil, nil, unknownParam(flag.Name, names)
		}
		given[flag.Name] = append(given[flag.Name], flag)
	}
	values := map[string]ir.JSON{}
	var problems []string
	for _, name := range names {
		value, err := bindParam(declared[name], given[name])
		if err != nil {
			problems = append(problems, fmt.Sprintf("--%s %v", name, err))
		} else if value != nil {
			values[name] = value
		}
		if slices.ContainsFunc(given[name], func(f Flag) bool { return secret.LooksSecret(name, f.text()) }) {
			warnings = append(warnings, fmt.Sprintf("--%s looks like a secret; params are stored in clear and sent to models, so use an env asset", name))
		}
	}
	if len(problems) > 0 {
		return nil, nil, diag.Errorf(diag.InputBindingInvalid, "%s", strings.Join(problems, "\n")).
			WithHint("Give each as --name value. A list is one JSON array or a repeated flag, and an object is JSON.")
	}
	params, err = ir.Canonical(values)
	return params, warnings, err
}

func unknownParam(name string, declared []string) error {
	err := diag.Errorf(diag.UnknownFlag, "unknown flag: --%s", name)
	if meant := diag.Suggest(name, declared); meant != "" {
		return err.WithHint("Did you mean --%s?", meant)
	}
	if len(declared) == 0 {
		return err.WithHint("No params are declared. See --help for the command's own flags.")
	}
	return err.WithHint("The params are --%s.", strings.Join(declared, ", --"))
}

// bindParam returns nil for a param that is absent. Its error follows the flag's name.
func bindParam(declared ir.JSON, flags []Flag) (value ir.JSON, err error) {
	if len(flags) == 1 && flags[0].Typed {
		value = ir.JSON(flags[0].Value)
	} else if len(flags) > 0 {
		if value, err = coerceFlags(declared, flags); err != nil {
			return nil, err
		}
	}
	return BindValue(declared, value)
}

// BindValue returns the value of one declared param: the one given, which may be nil,
// or else its default, or else nil. Its error follows the param's name.
func BindValue(declared, value ir.JSON) (ir.JSON, error) {
	var keywords map[string]ir.JSON
	if err := json.Unmarshal(declared, &keywords); err != nil {
		return nil, fmt.Errorf("has no valid declaration: %w", err)
	}
	if value == nil && string(keywords["required"]) == "true" {
		return nil, errors.New("is required")
	}
	if value == nil {
		// A fork's default is its parent's value, which a new schema may refuse.
		if value = keywords["default"]; value == nil {
			return nil, nil
		}
	}
	if err := schemas.Validate(valueSchema(declared), value); err != nil {
		return nil, fmt.Errorf("does not fit its schema: %w", err)
	}
	return value, nil
}

// valueSchema returns a declaration less the "required" that says whether it must be given.
func valueSchema(declared ir.JSON) ir.JSON {
	var keywords map[string]ir.JSON
	_ = json.Unmarshal(declared, &keywords) // The parsers took it for a mapping.
	if required := string(keywords["required"]); required == "true" || required == "false" {
		delete(keywords, "required")
	}
	schema, _ := ir.Canonical(keywords) // All its parts are JSON.
	return schema
}

// shapeOf returns the types that a schema lists, and its schema for items.
func shapeOf(schema ir.JSON) (types []string, items ir.JSON) {
	var keywords map[string]ir.JSON
	if json.Unmarshal(schema, &keywords) != nil {
		return nil, nil
	}
	var one string
	if json.Unmarshal(keywords["type"], &types) != nil && json.Unmarshal(keywords["type"], &one) == nil {
		types = []string{one}
	}
	return types, keywords["items"]
}

func coerceFlags(schema ir.JSON, flags []Flag) (ir.JSON, error) {
	types, items := shapeOf(schema)
	isList := slices.Equal(types, []string{"array"})
	if len(flags) == 1 && (!isList || strings.HasPrefix(strings.TrimSpace(flags[0].Value), "[")) {
		return coerceFlag(types, flags[0])
	}
	if !slices.Contains(types, "array") {
		return nil, fmt.Errorf("is given %d times, and is not a list", len(flags))
	}
	itemTypes, _ := shapeOf(items)
	list := make([]ir.JSON, len(flags))
	for i, flag := range flags {
		var err error
		if list[i], err = coerceFlag(itemTypes, flag); err != nil {
			return nil, err
		}
	}
	return ir.Encode(list)
}

func coerceFlag(types []string, flag Flag) (ir.JSON, error) {
	switch {
	case flag.Bare && slices.Contains(types, "boolean"):
		return ir.JSON("true"), nil
	case flag.Bare:
		return nil, errors.New("needs a value")
	case !utf8.ValidString(flag.Value):
		return nil, errors.New("is not UTF-8 text")
	case len(types) == 0 || slices.Contains(types, "string"):
		return ir.Encode(flag.Value)
	}
	var wanted []string
	for _, name := range types {
		if value := readAs(name, strings.TrimSpace(flag.Value)); value != nil {
			return value, nil
		}
		wanted = append(wanted, typeSpellings[name])
	}
	return nil, fmt.Errorf("must be %s", strings.Join(wanted, ", or "))
}

var typeSpellings = map[string]string{
	"boolean": "true or false", "null": "null", "number": "a finite number",
	"integer": "a whole number", "object": "a JSON object", "array": "a JSON array",
}

// readAs returns text as a value of one type, or nil if it is none.
func readAs(typeName, text string) ir.JSON {
	switch {
	case typeName == "boolean" && (text == "true" || text == "false"), typeName == "null" && text == "null",
		typeName == "object" && strings.HasPrefix(text, "{"), typeName == "array" && strings.HasPrefix(text, "["):
		if json.Valid([]byte(text)) {
			return ir.JSON(text)
		}
	case typeName == "number" || typeName == "integer":
		number, ok := ir.Number(text)
		// Most programs would read a number past a float's range as infinity.
		_, err := strconv.ParseFloat(number, 64)
		if ok && err == nil && schemas.Validate([]byte(`{"type":"`+typeName+`"}`), []byte(number)) == nil {
			return ir.JSON(number)
		}
	}
	return nil
}
