package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"akm/ir"
)

// itemList is a map's list, decoded once.
type itemList struct {
	items []ir.JSON
	// ids are the units' ids, without a loop suffix.
	ids []string
}

func countItems(list ir.JSON) (int, error) {
	var items []ir.JSON
	if json.Unmarshal(list, &items) != nil || items == nil {
		return 0, errors.New("it is not an array; give the step that makes it an output schema, so that its text is parsed")
	}
	if len(items) > ir.MaxMapItems {
		return 0, fmt.Errorf("it has %d items, and the limit is %d", len(items), ir.MaxMapItems)
	}
	for i, item := range items {
		if string(item) == "null" {
			return 0, fmt.Errorf("item %d is null", i)
		}
	}
	return len(items), nil
}

// item returns the item at index and its unit's id, without a loop suffix.
// Outside a map the item is nil.
func (st *Step) item(index int, blobs Blobs) (item ir.JSON, id string, err error) {
	if st.Spec.Map == nil {
		return nil, st.Spec.ID + ":solo", nil
	}
	if st.list == nil {
		if st.list, err = st.decodeItems(blobs); err != nil {
			return nil, "", fmt.Errorf("reading the items of step %s: %w", st.Spec.ID, err)
		}
	}
	return st.list.items[index], st.list.ids[index], nil
}

func (st *Step) decodeItems(blobs Blobs) (*itemList, error) {
	data, err := st.Start.Items.Load(blobs)
	if err != nil {
		return nil, err
	}
	var list itemList
	if err := json.Unmarshal(data, &list.items); err != nil {
		return nil, err
	}
	if len(list.items) != st.Start.Units {
		return nil, errors.New("their number is not the one recorded")
	}
	seen := make(map[string]int, len(list.items))
	for _, item := range list.items {
		id := st.Spec.ID + ".unit:" + ir.Hash(item)
		if seen[id]++; seen[id] > 1 {
			id = fmt.Sprintf("%s#%d", id, seen[id])
		}
		list.ids = append(list.ids, id)
	}
	return &list, nil
}

// Item returns what a unit works on, or nil outside a map.
func (u *Unit) Item(blobs Blobs) (ir.JSON, error) {
	if u.Index == JudgeIndex || u.Step.Start == nil || u.Index >= u.Step.Start.Units {
		return nil, nil
	}
	item, _, err := u.Step.item(u.Index, blobs)
	return item, err
}

// Key is the unit's id without a loop suffix.
func (u *Unit) Key() string {
	key, _, _ := strings.Cut(u.ID, "~l")
	return key
}

func (st *Step) loopSuffix() string {
	if st.Loop == 1 {
		return ""
	}
	return fmt.Sprintf("~l%d", st.Loop)
}
