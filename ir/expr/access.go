package expr

import (
	"fmt"
	"math"
	"slices"
)

// selector is an evaluated ".name" or "[index]", or else a filter.
type selector struct {
	star bool
	// key names a field. A list or an object names none, and then hasKey is false.
	key, folded string
	hasKey      bool
	// index is negative if the selector names no item of a list.
	index int
	// segment is the selector as a path spells it.
	segment Segment
	// plain says that key is the only spelling of the member, apart from case.
	plain bool
}

func (e *evaluation) selector(n *node) (selector, error) {
	if n.op == opStar {
		return selector{star: true}, nil
	}
	v, err := e.operand(n)
	if err != nil {
		return selector{}, err
	}
	s := selector{key: v.text(), hasKey: v.isScalar(), index: -1}
	s.folded = fold(s.key)
	segment, ok := v.segment()
	if !ok && e.mode == Strict && v.kind != kindNumber && v.kind != kindBool {
		return s, fmt.Errorf("%s is %s, and so is no key or index", describe(v), v.kind)
	}
	if s.segment, s.plain = segment, ok; !ok {
		s.segment = Segment{Key: s.key}
	}
	if index, ok := v.index(); ok {
		s.index = index
	} else if f := v.number().float; e.mode == Lenient && f >= 0 && f <= math.MaxInt32 {
		s.index, s.plain = int(f), false
	}
	return s, nil
}

func (e *evaluation) access(base *node, selectorNodes []*node) (v value, err error) {
	selectors := make([]selector, len(selectorNodes))
	for i, n := range selectorNodes {
		if selectors[i], err = e.selector(n); err != nil {
			return value{}, err
		}
	}
	if base.op == opContext {
		v, selectors, err = e.lookup(base.name, selectors)
	} else if v, err = e.eval(base); v.filtered {
		selectors = slices.Insert(selectors, 0, selector{star: true})
	}
	for ; err == nil && len(selectors) > 0; selectors = selectors[1:] {
		if selectors[0].star {
			return e.filter(v, selectors)
		}
		v, _, err = e.member(v, selectors[0])
	}
	return v, err
}

// lookup asks the scope for a context, and returns the selectors that it left.
func (e *evaluation) lookup(context string, selectors []selector) (value, []selector, error) {
	keys, path := []string{context}, Path{{Key: context}}
	for _, s := range selectors {
		if !s.plain {
			break
		}
		keys, path = append(keys, s.key), append(path, s.segment)
	}
	found, used, err := e.scope.Lookup(keys)
	if err != nil {
		return value{}, nil, err
	}
	if used < 1 || used > len(keys) {
		return value{}, nil, fmt.Errorf("looking up %s used %d of its %d keys", path, used, len(keys))
	}
	v := jsonValue(found.JSON)
	v.schema, v.altered, v.path = parseSchema(found.Schema), found.Altered, path[:used]
	return v, selectors[used-1:], nil
}

// member selects from v. A member that may be absent, and is, reads as null.
func (e *evaluation) member(v value, s selector) (member value, present bool, err error) {
	var exact, similar []byte
	at, similarAt, ambiguous := s.segment, s.segment, false
	for place, raw := range members(v.raw) {
		if place.IsIndex {
			if place.Index < s.index {
				continue
			}
			if place.Index == s.index {
				exact, at = raw, place
			}
			break
		}
		// Of two fields with one key the last counts, as it does for a schema.
		if s.hasKey && place.Key == s.key {
			exact, at = raw, place
		} else if s.hasKey && exact == nil && fold(place.Key) == s.folded {
			ambiguous = ambiguous || similar != nil && place != similarAt
			similar, similarAt = raw, place
		}
	}
	switch {
	case exact != nil:
		return v.child(at, exact), true, nil
	case e.mode == Strict && v.kind == kindObject && v.schema.declares(s.key, false):
		// A declared field in the exact case wins even when it is absent.
	case e.mode == Strict && ambiguous:
		return value{}, false, missing(v, s, "has several fields that differ from it only in case; it has "+fields(v))
	case similar != nil:
		return v.child(similarAt, similar), true, nil
	case e.mode == Lenient, v.kind == kindNull, v.kind == kindObject && v.schema.declares(s.key, true):
		// It may be absent.
	default:
		return value{}, false, missing(v, s, lack(v, s))
	}
	return v.child(at, nil), false, nil
}

// child returns the member of v that is at a segment, and has the given JSON.
func (v value) child(at Segment, raw []byte) value {
	child := jsonValue(raw)
	child.schema, _ = v.schema.member(at)
	child.altered, child.origin, child.path = v.altered, v.origin, append(slices.Clip(v.path), at)
	return child
}

// filter makes a list of all that selectors, the first of which is a star, reach from v.
func (e *evaluation) filter(v value, selectors []selector) (value, error) {
	if err := v.intact(); err != nil {
		return value{}, err
	}
	list := collection{builder: builder{e: e, text: []byte("[")}, seen: map[string]bool{}}
	if err := e.collect(v, selectors, &list); err != nil {
		return value{}, err
	}
	return value{kind: kindList, raw: append(list.text, ']'), schema: listOf(list.schemas), filtered: true}, nil
}

// collection is the list that a filter is making.
type collection struct {
	builder
	// schemas are the different ones of its items, and seen has their JSON.
	schemas []*schema
	seen    map[string]bool
}

func (c *collection) add(item value) error {
	if len(c.text) > 1 {
		c.write(",")
	}
	c.write(string(item.raw))
	if raw := item.schema.json(); !c.seen[string(raw)] {
		c.schemas, c.seen[string(raw)] = append(c.schemas, item.schema), true
	}
	return c.err()
}

func (e *evaluation) collect(v value, selectors []selector, list *collection) error {
	switch {
	case len(selectors) == 0:
		return list.add(v)
	case !selectors[0].star:
		member, present, err := e.member(v, selectors[0])
		if !present {
			return err
		}
		return e.collect(member, selectors[1:], list)
	case e.mode == Strict && v.isScalar() && v.kind != kindNull:
		return fmt.Errorf("%s.* does not resolve: %[1]s is %s, not a list or an object", describe(v), v.kind)
	}
	for at, raw := range members(v.raw) {
		if err := e.collect(v.child(at, raw), selectors[1:], list); err != nil {
			return err
		}
	}
	return nil
}
