package audit

import (
	"slices"

	"akm/engine/internal/machine"
)

// untangle drops each group of steps whose changes to the files cannot be told
// apart, unless the fork reuses all of it.
func (b *Reuse) untangle(blobs machine.Blobs) error {
	for groups := b.was.Entangled(); len(groups) > 0; {
		reused, err := b.reusedKeys(blobs)
		if err != nil {
			return err
		}
		before := len(groups)
		groups = slices.DeleteFunc(groups, func(group []*machine.Step) bool {
			i := slices.IndexFunc(group, func(st *machine.Step) bool { return !reused[st.Key()] })
			for k := 0; i >= 0 && k < len(group); k++ {
				b.drop(group[k].Key(), "its changes to the files are mixed with those of "+group[i].Path+", which is not reused in full")
			}
			return i >= 0
		})
		if len(groups) == before {
			break
		}
	}
	return nil
}

func (b *Reuse) drop(key, why string) {
	if b.Parent.Steps[key] != nil {
		b.why[key] = why
		delete(b.Parent.Steps, key)
		delete(b.answered, key)
	}
}

// reusedKeys returns the keys of the units, and of the whole steps, that the fork is sure to reuse.
func (b *Reuse) reusedKeys(blobs machine.Blobs) (map[string]bool, error) {
	s, err := b.simulate(blobs)
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	for st := range s.All() {
		keys[st.Key()] = !st.Ran() && (st.Status == machine.Completed || st.Gate != nil || st.Waiting())
		for _, u := range st.Units {
			keys[u.Key()] = keys[u.Key()] || !u.Reused.IsZero()
		}
	}
	return keys, nil
}

// Discarded returns the changes to the user's own checkout that were made by work which
// the fork may not reuse. With undo, the fork is then sure to do that work again.
func (b *Reuse) Discarded(blobs machine.Blobs, undo bool) (edits []*machine.Edit, err error) {
	root := b.was.Root()
	if !root.InPlace || len(root.Edits) == 0 {
		return nil, nil
	}
	reused, err := b.reusedKeys(blobs)
	for _, edit := range root.Edits {
		if key := edit.Step.Key(); !reused[key] && !reused[edit.Unit] {
			edits = append(edits, edit)
			if reusable := b.Parent.Steps[key]; undo && reusable != nil {
				delete(reusable.Units, edit.Unit)
			}
		}
	}
	return edits, err
}
