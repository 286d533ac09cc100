package config

import (
	"slices"

	"akm/internal/jsondoc"
)

// SetEnabled adds refs to scheduler.enabled and removes others. The entries
// that stay keep their form, which may be an object.
func (d *Draft) SetEnabled(add, remove []string) error {
	list := &jsondoc.Node{Kind: jsondoc.Array}
	if local := d.root.Get("scheduler", "enabled"); local.Is(jsondoc.Array) {
		list.Children = slices.Clone(local.Children)
	} else {
		// The list comes from a base config, which a local one replaces whole.
		add = slices.Concat(d.Before.Scheduler.Enabled, add)
	}
	for _, ref := range add {
		list.Children = append(list.Children, Text(ref))
	}
	unwanted := map[string]bool{}
	for _, ref := range remove {
		unwanted[ref] = true
	}
	list.Children = slices.DeleteFunc(list.Children, func(entry *jsondoc.Node) bool {
		if ref := entry.Get("ref"); ref != nil {
			entry = ref
		}
		drop := unwanted[entry.Text]
		unwanted[entry.Text] = true
		return drop
	})
	return d.Set([]string{"scheduler", "enabled"}, list)
}
