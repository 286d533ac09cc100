package config

import (
	"net/url"
	"strings"

	"akm/internal/jsondoc"
)

// notifyEvents lists the values of a receiver's "on".
var notifyEvents = []string{"failed", "blocked", "waiting", "interrupted", "completed"}

// Receiver is one entry of "notify". It has one of Command, URL and URLSecret.
type Receiver struct {
	On []string
	// Command begins with a name to look up on PATH, or an absolute path.
	Command   []string
	URL       string
	URLSecret Secret
}

// IsWebURL reports whether text is an http or https address.
func IsWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (d *decoder) notify(f field) {
	for _, entry := range d.items(f) {
		if entry.absent() {
			d.fault(entry, "wrong-type", "must be an object, not null", "Remove it.")
		} else if d.is(entry, jsondoc.Object) {
			d.Notify = append(d.Notify, d.receiver(entry))
		}
	}
}

func (d *decoder) receiver(f field) (r Receiver) {
	d.only(f, "on", "command", "url")
	on := d.require(f, "on", `["failed", "waiting"]`)
	events := []field{on}
	if !on.Is(jsondoc.String) {
		events = d.items(on)
	}
	for _, event := range events {
		r.On = append(r.On, d.oneOf(event, notifyEvents...))
	}
	if on.Is(jsondoc.Array) && strings.Join(r.On, "") == "" && (len(events) == 0 || events[0].absent()) {
		d.fault(on, "invalid-value", "names no event", "List any of: "+strings.Join(notifyEvents, ", ")+".")
	}
	switch command, address := f.get("command"), f.get("url"); {
	case command.absent() == address.absent():
		d.fault(f, "conflicting-keys", `needs either "command" or "url"`, "Give each receiver an entry of its own, with one of them.")
	case !command.absent():
		r.Command = d.argv(command)
	case d.text(address) == "":
	case IsWebURL(address.Text):
		r.URL = address.Text
	default:
		if r.URLSecret = d.reference(address); r.URLSecret == (Secret{}) {
			d.fault(address, "invalid-value", "is neither an http or https address nor a reference to one", `Write "https://…", "secret://name" or "$VARIABLE".`)
		}
	}
	return r
}

func (d *decoder) argv(f field) []string {
	argv := d.texts(f)
	if f.Is(jsondoc.Array) && (len(argv) == 0 || argv[0] == "") {
		d.fault(f, "invalid-value", "names no program", `Write it like ["mail", "-s", "akm", "me@example.com"].`)
	} else if len(argv) > 0 && strings.Contains(argv[0], "/") {
		argv[0] = d.Dirs.Abs(d.Dirs.Config, argv[0])
	}
	return argv
}
