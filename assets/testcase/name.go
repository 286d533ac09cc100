package testcase

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// Name stands for steps of a run. It is an id or the end of a path, and any item,
// round or loop that it leaves out may be any. So "test" and "each[2]/fix/test"
// both match "each[2]/fix#3/test".
type Name struct {
	Segments []Segment
	Role     ir.Role
}

// Segment is one step of a path.
type Segment struct {
	ID string
	// Loop counts the runs of the step that its gate asked for, from 1. Zero is left out.
	Loop int
	// Part is an item or a round, as in "[0]" or "#1". Empty is left out.
	Part string
}

var (
	segmentPattern = lazy.Regexp(`^([^\s\pC~#\[\]/:]+)(?:~l([1-9]\d{0,8}))?(\[(?:0|[1-9]\d{0,8})\]|#[1-9]\d{0,8})?$`)
	roles          = []ir.Role{ir.RoleCheck, ir.RoleJudge, ir.RoleApproval, ir.RoleMerge}
)

// ParseName reports false if text is no name.
func ParseName(text string) (name Name, ok bool) {
	path, role, hasRole := strings.Cut(text, ":")
	if name.Role = ir.Role(role); hasRole && !slices.Contains(roles, name.Role) || strings.Count(path, "/") > ir.MaxNesting {
		return Name{}, false
	}
	for segment := range strings.SplitSeq(path, "/") {
		m := segmentPattern().FindStringSubmatch(segment)
		if m == nil {
			return Name{}, false
		}
		loop, _ := strconv.Atoi(m[2]) // It is zero if it is left out.
		name.Segments = append(name.Segments, Segment{m[1], loop, m[3]})
	}
	return name, true
}

func (n Name) String() string {
	parts := make([]string, len(n.Segments))
	for i, s := range n.Segments {
		if parts[i] = s.ID + s.Part; s.Loop > 0 {
			parts[i] = fmt.Sprintf("%s~l%d%s", s.ID, s.Loop, s.Part)
		}
	}
	return strings.TrimSuffix(strings.Join(parts, "/")+":"+string(n.Role), ":")
}

// Place is the name's ids alone. See ir.Plan.Places.
func (n Name) Place() string {
	ids := make([]string, len(n.Segments))
	for i, s := range n.Segments {
		ids[i] = s.ID
	}
	return strings.Join(ids, "/")
}

// Matches reports whether n stands for the step with the whole name other.
func (n Name) Matches(other Name) bool {
	skip := len(other.Segments) - len(n.Segments)
	return n.Role == other.Role && skip >= 0 && slices.EqualFunc(n.Segments, other.Segments[skip:], func(s, whole Segment) bool {
		return slices.Contains(whole.spellings(), s)
	})
}

// spellings lists the segments that match this one of a whole name, each once.
func (s Segment) spellings() []Segment {
	loop := max(s.Loop, 1)
	all := []Segment{{s.ID, 0, ""}, {s.ID, loop, ""}}
	if s.Part != "" {
		all = append(all, Segment{s.ID, 0, s.Part}, Segment{s.ID, loop, s.Part})
	}
	return all
}

// Compare orders names from the broadest to the narrowest: by how many items, rounds
// and loops they give, and then by their length.
func (n Name) Compare(other Name) int {
	given := func(name Name) (count int) {
		for _, s := range name.Segments {
			count += min(s.Loop, 1) + min(len(s.Part), 1)
		}
		return count
	}
	return cmp.Or(given(n)-given(other), len(n.Segments)-len(other.Segments))
}

// Index finds the values whose names match a step, in a time that does not grow with their number.
type Index[V any] struct {
	values map[ir.Role][]V
	// before leads from a name's last segment towards its first.
	before map[Segment]*Index[V]
}

// Add files a value under a name.
func (x *Index[V]) Add(name Name, value V) {
	for _, s := range slices.Backward(name.Segments) {
		if x.before == nil {
			x.before = map[Segment]*Index[V]{}
		}
		if x.before[s] == nil {
			x.before[s] = &Index[V]{values: map[ir.Role][]V{}}
		}
		x = x.before[s]
	}
	x.values[name.Role] = append(x.values[name.Role], value)
}

// Find returns the values of all names that match a whole one.
func (x *Index[V]) Find(whole Name) []V {
	found, last := slices.Clone(x.values[whole.Role]), len(whole.Segments)-1
	if last < 0 {
		return found
	}
	for _, s := range whole.Segments[last].spellings() {
		if next := x.before[s]; next != nil {
			found = append(found, next.Find(Name{whole.Segments[:last], whole.Role})...)
		}
	}
	return found
}
