package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// RulesOut returns an error if no value that satisfies schema has a member at p,
// which starts at that value and not at a context. The error says what there is.
func RulesOut(schema json.RawMessage, p Path) error {
	s := parseSchema(schema)
	for i, at := range p {
		var why string
		if s, why = s.member(at); why != "" {
			holder := "it"
			if i > 0 {
				holder = p[:i].String()
			}
			return fmt.Errorf("the schema rules out %s: %s %s", p[:i+1], holder, why)
		}
	}
	return nil
}

// schema is what a JSON Schema says about members. A nil one allows anything.
type schema struct {
	// raw is nil for a schema that only combines others.
	raw   []byte
	types []string
	// scalar says that an enum has no list and no object.
	scalar bool

	// names are the keys of properties in order, and then the other required ones.
	names      []string
	properties map[string]*schema
	closed     bool

	items *schema
	// maxItems is negative if there is no limit.
	maxItems int

	all []*schema
	// choices has the options of anyOf, and those of oneOf.
	choices [][]*schema
}

func parseSchema(raw []byte) *schema {
	if len(raw) == 0 {
		return nil
	}
	s := &schema{raw: raw, maxItems: -1, properties: map[string]*schema{}}
	var required []string
	for keyword, body := range members(raw) {
		switch keyword.Key {
		case "type":
			if s.types = texts(body); !opens(body) {
				s.types = []string{unquote(body)}
			}
		case "enum":
			s.scalar = true
			for _, choice := range members(body) {
				s.scalar = s.scalar && !opens(choice)
			}
		case "properties":
			for at, property := range members(body) {
				s.names, s.properties[at.Key] = append(s.names, at.Key), parseSchema(property)
			}
		case "required":
			required = texts(body)
		case "additionalProperties":
			s.closed = string(body) == "false"
		case "items":
			s.items = parseSchema(body)
		case "maxItems":
			if limit, ok := jsonValue(body).index(); ok {
				s.maxItems = limit
			}
		case "allOf":
			s.all = parseSchemas(body)
		case "anyOf", "oneOf":
			s.choices = append(s.choices, parseSchemas(body))
		}
	}
	for _, name := range required {
		if s.properties[name] == nil && !s.closed {
			s.names = append(s.names, name)
		}
	}
	return s
}

func parseSchemas(list []byte) (schemas []*schema) {
	for _, raw := range members(list) {
		schemas = append(schemas, parseSchema(raw))
	}
	return schemas
}

func texts(list []byte) (found []string) {
	for _, raw := range members(list) {
		found = append(found, unquote(raw))
	}
	return found
}

// declares reports whether s, or any schema that it combines, names the field.
func (s *schema) declares(key string, anyCase bool) bool {
	if s == nil {
		return false
	}
	if name, ok := s.field(key); ok && (anyCase || name == key) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(s.all, slices.Concat(s.choices...)), func(part *schema) bool { return part.declares(key, anyCase) })
}

// field returns the name that key stands for: itself, or else one in another case.
func (s *schema) field(key string) (string, bool) {
	if s.properties[key] != nil || slices.Contains(s.names, key) {
		return key, true
	}
	folded := fold(key)
	if i := slices.IndexFunc(s.names, func(name string) bool { return fold(name) == folded }); i >= 0 {
		return s.names[i], true
	}
	return "", false
}

// member returns the schema of a member, or else why there can be no such
// member, as the end of a sentence about the value.
func (s *schema) member(at Segment) (member *schema, why string) {
	if s == nil {
		return nil, ""
	}
	own, why := s.ownMember(at)
	if why != "" {
		return nil, why
	}
	parts := []*schema{own}
	for _, part := range s.all {
		if member, why = part.member(at); why != "" {
			return nil, why
		}
		parts = append(parts, member)
	}
	for _, options := range s.choices {
		var possible []*schema
		var whys []string
		for _, option := range options {
			if member, why = option.member(at); why == "" {
				possible = append(possible, member)
			} else if !slices.Contains(whys, why) {
				whys = append(whys, why)
			}
		}
		if len(possible) == 0 {
			return nil, strings.Join(whys, ", or ")
		}
		parts = append(parts, anyOf(possible))
	}
	switch parts = slices.DeleteFunc(parts, func(part *schema) bool { return part == nil }); len(parts) {
	case 0:
		return nil, ""
	case 1:
		return parts[0], ""
	}
	return &schema{maxItems: -1, all: parts}, ""
}

// anyOf returns the schema of a value that satisfies one of options.
func anyOf(options []*schema) *schema {
	switch len(options) {
	case 0:
		return nil
	case 1:
		return options[0]
	}
	return &schema{maxItems: -1, choices: [][]*schema{options}}
}

// listOf returns the schema of a list whose items each satisfy one of options.
func listOf(options []*schema) *schema {
	items := anyOf(options)
	if items == nil {
		return nil
	}
	return parseSchema(fmt.Appendf(nil, `{"type":"array","items":%s}`, items.json()))
}

// ownMember is member, without the schemas that s combines.
func (s *schema) ownMember(at Segment) (member *schema, why string) {
	needs, has := "object", "fields"
	if at.IsIndex {
		needs, has = "array", "items"
	}
	switch {
	case s.types != nil && !slices.Contains(s.types, needs):
		why = fmt.Sprintf("is of type %s, which has no %s", strings.Join(s.types, " or "), has)
		if len(s.names) > 0 {
			why += "; it has " + listed(s.names)
		}
		return nil, why
	case s.scalar:
		return nil, "is one of an enum's values, which have no " + has
	case at.IsIndex && s.maxItems >= 0 && at.Index >= s.maxItems:
		return nil, "has at most " + counted(s.maxItems, "item")
	case at.IsIndex:
		return s.items, ""
	}
	name, declared := s.field(at.Key)
	switch {
	case declared:
		return s.properties[name], ""
	case s.closed:
		return nil, "has no field " + strconv.Quote(at.Key) + didYouMean(at.Key, s.names) + "; it has " + listed(s.names)
	}
	return nil, ""
}

// json returns the schema as it was written, or as a combination of such.
func (s *schema) json() json.RawMessage {
	switch {
	case s == nil:
		return nil
	case s.raw != nil:
		return s.raw
	}
	keyword, parts := "allOf", s.all
	if s.choices != nil {
		keyword, parts = "anyOf", s.choices[0]
	}
	encoded := make([][]byte, len(parts))
	for i, part := range parts {
		if encoded[i] = part.json(); part == nil {
			encoded[i] = []byte("{}")
		}
	}
	return fmt.Appendf(nil, `{%q:[%s]}`, keyword, bytes.Join(encoded, []byte(",")))
}

// MemberSchema returns what a schema says of one field or item, or nil.
func MemberSchema(of json.RawMessage, at Segment) json.RawMessage {
	member, _ := parseSchema(of).member(at)
	return member.json()
}
