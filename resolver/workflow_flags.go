package resolver

import (
	"fmt"

	"akm/assets"
)

// flagUse follows --engine or --model through a freeze. Both stand beneath what
// the file says, so either may change nothing.
type flagUse struct {
	name  string
	field func(*layer) assets.Setting[string]
	// used says that some step has the flag's value.
	used bool
	// winner is the first setting that a step took instead, and its layer.
	winner origin
}

func newFlagUses() []flagUse {
	return []flagUse{
		{name: "engine", field: func(l *layer) assets.Setting[string] {
			if l.Engine.Value.IsNull() {
				return assets.Setting[string]{}
			}
			return l.Engine
		}},
		{name: "model", field: func(l *layer) assets.Setting[string] { return l.Model }},
	}
}

func (u *flagUse) given(flags assets.Settings) string {
	value, _ := u.field(&layer{Settings: flags}).Value.Get()
	return value
}

// noteFlags is told of each step that uses a model.
func (f *freeze) noteFlags(call Call) {
	layers := []layer{{Settings: call.Flags}, {Settings: call.Defaults, kind: kindDefaults}, {Settings: call.Task}, {Settings: call.Current}}
	for i := range f.flagUses {
		u := &f.flagUses[i]
		c := nearest(layers, u.field)
		if value, _ := c.value.Get(); value == u.given(f.flags) {
			u.used = true
		} else if u.winner.file == "" || c.from.kind == kindDefaults {
			u.winner = c.from
		}
	}
}

// checkFlags warns of a flag that lost to the file's defaults, or that no step takes.
func (f *freeze) checkFlags() {
	for _, u := range f.flagUses {
		flag := fmt.Sprintf("--%s %s", u.name, u.given(f.flags))
		switch at := fmt.Sprintf("%s:%d", u.winner.file, u.winner.line); {
		case u.given(f.flags) == "":
		case u.winner.kind == kindDefaults:
			f.warn(fmt.Sprintf("%s loses to defaults.%s at %s; remove that key to let the flag choose", flag, u.name, at))
		case u.used:
		case u.winner.file != "":
			f.warn(fmt.Sprintf("%s changes nothing, since every step sets its own %s, as at %s", flag, u.name, at))
		default:
			f.warn(flag + " changes nothing, since no step uses a model")
		}
	}
}
