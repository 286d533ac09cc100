package machine

import (
	"encoding/json"
	"errors"
	"fmt"

	"akm/internal/jsondoc"
	"akm/ir"
)

// vote returns the most frequent result of the units that completed.
func (d *decider) vote(units []*Unit) (Value, error) {
	type tally struct {
		first Value
		votes int
	}
	tallies := map[string]*tally{}
	winner, most, tied := null, 0, false
	for _, u := range units {
		if u.Status != Completed {
			continue
		}
		if altered := u.Output().Altered; len(altered) > 0 {
			return null, alteredError(fmt.Sprintf("the vote of item %d", u.Index), altered[0])
		}
		key := d.ballot(u.Output())
		if tallies[key] == nil {
			tallies[key] = &tally{first: u.Output()}
		}
		t := tallies[key]
		if t.votes++; t.votes >= most {
			winner, most, tied = t.first, t.votes, t.votes == most
		}
	}
	switch {
	case most == 0 && len(units) > 0:
		return null, errors.New("no unit succeeded, so there is nothing to vote on")
	case tied:
		return null, fmt.Errorf("the vote is tied at %d", most)
	}
	return winner, nil
}

// ballot is the same for results that count as the same vote.
func (d *decider) ballot(result Value) string {
	if !d.Rules.comparesNumbersByValue() {
		return result.Blob + string(result.JSON)
	}
	tree, err := jsondoc.Decode(d.load(result))
	d.note(err)
	return ir.Hash(d.encode(withPlainNumbers(tree)))
}

func withPlainNumbers(tree any) any {
	switch tree := tree.(type) {
	case json.Number:
		if text, ok := ir.Number(string(tree)); ok {
			return json.Number(text)
		}
	case []any:
		for i, item := range tree {
			tree[i] = withPlainNumbers(item)
		}
	case map[string]any:
		for key, member := range tree {
			tree[key] = withPlainNumbers(member)
		}
	}
	return tree
}
