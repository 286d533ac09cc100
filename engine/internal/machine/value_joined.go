package machine

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"akm/ir"
)

// Piece is Text, and then the content of Blob if that is set.
type Piece struct {
	Text []byte
	Blob string
}

// SaveWhole is Blobs.Join for storage that keeps every blob whole.
func SaveWhole(blobs Blobs, pieces []Piece) (hash string, err error) {
	var whole []byte
	for _, p := range pieces {
		data, err := Value{Blob: p.Blob}.Load(blobs)
		if err != nil {
			return "", err
		}
		whole = append(append(whole, p.Text...), data...)
	}
	return blobs.Save(whole)
}

// NewValueSharing is NewValue for data that may contain large texts which other
// values have too. Each of those is saved once.
func NewValueSharing(data ir.JSON, texts [][]byte, blobs Blobs) (Value, error) {
	pieces := []Piece{{Text: data}}
	for _, text := range texts {
		if len(data) <= maxInline || !slices.ContainsFunc(pieces, func(p Piece) bool { return bytes.Contains(p.Text, text) }) {
			continue
		}
		hash, err := blobs.Save(text)
		if err != nil {
			return Value{}, err
		}
		var finer []Piece
		for _, p := range pieces {
			for between := range bytes.SplitSeq(p.Text, text) {
				finer = append(finer, Piece{between, hash})
			}
			finer[len(finer)-1].Blob = p.Blob
		}
		pieces = finer
	}
	return joinPieces(pieces, blobs)
}

// joinPieces relies on there being more than maxInline if there are several.
func joinPieces(pieces []Piece, blobs Blobs) (Value, error) {
	if len(pieces) == 1 {
		return NewValue(pieces[0].Text, blobs)
	}
	hash, err := blobs.Join(pieces)
	return Value{Blob: hash}, err
}

// container returns the list or object of these members, and loads none of them.
// Key, if set, gives the encoded key of each.
func (d *decider) container(brackets string, members []Value, key func(int) ir.JSON) Value {
	var pieces []Piece
	text := []byte(brackets[:1])
	for i, member := range members {
		if i > 0 {
			text = append(text, ',')
		}
		if key != nil {
			text = append(append(text, key(i)...), ':')
		}
		if text = append(text, member.JSON...); member.Blob != "" {
			pieces, text = append(pieces, Piece{text, member.Blob}), nil
		}
	}
	if d.err != nil {
		return Value{}
	}
	v, err := joinPieces(append(pieces, Piece{Text: append(text, brackets[1])}), d.blobs)
	d.note(err)
	return v
}

// object is container for members by name. Their JSON may be of any size.
func (d *decider) object(byName map[string]Value) (object Value) {
	names := slices.Sorted(maps.Keys(byName))
	members := make([]Value, len(names))
	for i, name := range names {
		if members[i] = byName[name]; members[i].Blob == "" {
			members[i].JSON = d.encode(members[i].JSON)
		}
	}
	return d.container("{}", members, func(i int) ir.JSON { return d.encode(names[i]) })
}

// largeOutput returns the blob that an expression stands for, if it is just the
// unaltered output of a step. That can be handed on without being read.
func (in *scope) largeOutput(text ir.Expression) (Value, bool) {
	if !in.Rules.evaluatesExpressions() {
		return Value{}, false
	}
	e, err := in.parse(text)
	if err != nil {
		return Value{}, false
	}
	path, _ := e.IsPath()
	if len(path) != 3 || path[0].Key != "steps" || path[1].IsIndex || !strings.EqualFold(path[2].Key, "output") {
		return Value{}, false
	}
	st, exact := in.frame.find(path[1].Key)
	if st == nil || !exact || st.Status != Completed {
		return Value{}, false
	}
	return st.Result.Output, st.Result.Output.Blob != "" && len(st.Result.Output.Altered) == 0
}
