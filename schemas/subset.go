package schemas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"akm/internal/diag"
	"akm/internal/jsondoc"
)

// Fault is one place where a schema leaves the subset.
type Fault struct {
	// Path leads from the schema's root to the keyword, by keys and list indexes.
	Path    []string
	Message string
	Remedy  string
}

// maxSchemaBytes bounds one schema's encoding.
const maxSchemaBytes = 256 << 10

var (
	typeNames = []string{"string", "number", "integer", "boolean", "object", "array", "null"}
	// typeOrder is that in which a mismatch names them.
	typeOrder = []string{"null", "boolean", "number", "integer", "string", "array", "object"}
	keywords  = strings.Fields(`type enum properties required items additionalProperties
		minItems maxItems minLength maxLength minimum maximum allOf anyOf oneOf not`)
	// unsupported keywords would constrain a value, so they cannot pass as annotations.
	unsupported = strings.Fields(`$ref $defs definitions $anchor $dynamicRef $dynamicAnchor if then else
		const pattern format patternProperties propertyNames additionalItems prefixItems contains
		minContains maxContains uniqueItems multipleOf exclusiveMinimum exclusiveMaximum minProperties
		maxProperties dependencies dependentRequired dependentSchemas unevaluatedItems
		unevaluatedProperties contentEncoding contentMediaType contentSchema`)
)

// CheckSubset returns every place where schema is malformed or leaves the
// subset that workflows and tasks may use. Other keywords are annotations,
// unless they look like a misspelt keyword.
func CheckSubset(schema []byte) []Fault {
	if len(schema) > maxSchemaBytes {
		return []Fault{{Message: "the schema is larger than 256 KiB", Remedy: "Describe only the fields that later steps need."}}
	}
	_, faults := read(schema)
	return faults
}

// read returns rules that are usable only if there is no fault.
func read(schema []byte) (*rules, []Fault) {
	doc, err := jsondoc.Decode(schema)
	if err != nil {
		return nil, []Fault{{Message: "the schema is not JSON"}}
	}
	var c checker
	r := c.schema(nil, doc)
	return r, c.faults
}

type checker struct{ faults []Fault }

func (c *checker) add(path []string, message, remedy string) {
	c.faults = append(c.faults, Fault{slices.Clone(path), message, remedy})
}

func (c *checker) schema(path []string, v any) *rules {
	object, ok := v.(map[string]any)
	if !ok {
		c.add(path, "a schema must be a mapping", "Write it as in {type: string}.")
		return nil
	}
	r := &rules{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		at := append(slices.Clip(path), key)
		switch {
		case slices.Contains(keywords, key):
			if want := c.keyword(r, at, key, object[key]); want != "" {
				remedy := cmp.Or(keywordExamples[key], "Correct the value, or remove the keyword.")
				c.add(at, fmt.Sprintf("schema keyword %q must be %s", key, want), remedy)
			}
		case key == "title" || key == "description":
			if _, isText := object[key].(string); !isText {
				c.add(at, fmt.Sprintf("schema keyword %q must be text", key), "Put it in quotes.")
			}
		case key == "const":
			c.add(at, `schema keyword "const" is not supported`, "Use an enum of one value.")
		case slices.Contains(unsupported, key):
			c.add(at, fmt.Sprintf("schema keyword %q is not supported", key), "Use only "+strings.Join(keywords, ", ")+".")
		default:
			if meant := diag.Suggest(key, append(slices.Clip(keywords), "default")); meant != "" && meant != key {
				c.add(at, fmt.Sprintf("unknown schema keyword %q", key), fmt.Sprintf("Did you mean %q?", meant))
			}
		}
	}
	return r
}

// keyword adds one keyword to r, and returns what its value should have been.
func (c *checker) keyword(r *rules, at []string, key string, v any) (want string) {
	items, isList := v.([]any)
	number, _ := v.(json.Number)
	ok := true
	bound := func() *big.Rat {
		n := exact(number)
		want, ok = "a number", n != nil
		return n
	}
	count := func() *int64 {
		n, err := number.Int64()
		want, ok = "a whole number, 0 or more", err == nil && n >= 0
		return &n
	}
	schemas := func() (all []*rules) {
		want, ok = "a non-empty list of schemas", len(items) > 0
		for i, item := range items {
			all = append(all, c.schema(append(slices.Clip(at), strconv.Itoa(i)), item))
		}
		return all
	}
	switch key {
	case "type":
		if !isList {
			items = []any{v}
		}
		names := distinctStrings(items)
		r.types = slices.DeleteFunc(slices.Clone(typeOrder), func(name string) bool { return !slices.Contains(names, name) })
		want, ok = "one or a list of "+strings.Join(typeNames, ", "), len(items) > 0 && len(r.types) == len(items)
	case "enum":
		r.enum = items
		want, ok = "a non-empty list of scalars", len(items) > 0 && !slices.ContainsFunc(items, isContainer)
	case "required":
		r.required = distinctStrings(items)
		want, ok = "a list of distinct property names", isList && len(r.required) == len(items)
	case "additionalProperties":
		r.closed = v == false
		want, ok = "true or false", r.closed || v == true
	case "properties":
		var properties map[string]any
		properties, ok = v.(map[string]any)
		want, r.properties = "a mapping of names to schemas", map[string]*rules{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			r.properties[name] = c.schema(append(slices.Clip(at), name), properties[name])
		}
	case "items":
		r.items = c.schema(at, v)
	case "not":
		r.not = c.schema(at, v)
	case "allOf":
		r.allOf = schemas()
	case "anyOf":
		r.anyOf = schemas()
	case "oneOf":
		r.oneOf = schemas()
	case "minimum":
		r.minimum = bound()
	case "maximum":
		r.maximum = bound()
	case "minItems":
		r.minItems = count()
	case "maxItems":
		r.maxItems = count()
	case "minLength":
		r.minLength = count()
	case "maxLength":
		r.maxLength = count()
	}
	if ok {
		return ""
	}
	return want
}

var keywordExamples = map[string]string{
	"type":     `Write it as in type: string, or type: [string, "null"] with null in quotes.`,
	"required": "Write it beside properties, as in required: [name].",
}

// distinctStrings returns the items that are strings, each once.
func distinctStrings(items []any) (texts []string) {
	seen := map[string]bool{}
	for _, item := range items {
		if s, ok := item.(string); ok && !seen[s] {
			seen[s], texts = true, append(texts, s)
		}
	}
	return texts
}

func isContainer(v any) bool { return typeOf(v) == "object" || typeOf(v) == "array" }
