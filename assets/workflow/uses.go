package workflow

import (
	"fmt"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
)

const (
	childWorkflowCode = "child-workflow-unsupported"
	withCode          = "with-unsupported"
	callCode          = "call-field-conflict"
)

// compositionCodes surface as COMPOSITION_INVALID.
var compositionCodes = []string{childWorkflowCode, withCode, callCode}

var assetRef = lazy.Regexp(`^(?:[^\s:.#/]+//)?([a-z]+)/[^\s#\\]+$`)

// folderOf returns the folder that a ref starts with, if it is one.
func folderOf(ref string) string {
	if m := assetRef().FindStringSubmatch(ref); m != nil {
		return m[1]
	}
	return ""
}

// uses reads a target, which means the same in both formats.
func (r *reader) uses(s *Step, u *Unit, n, with *yamldoc.Node) {
	target := n.Text()
	switch folder := folderOf(target); {
	case target == "":
	case target == "akm/command":
		u.Command = builtinCommand(n, with)
	case folder == "commands" || folder == "command":
		u.Command = &Command{Ref: target, Position: position(n)}
		refuseWith(with, "a stored command", "To pass arguments, write uses: akm/command and with: {ref: "+target+", arguments: <text>}.")
	case folder == "scripts":
		u.Script = &Word{target, position(n)}
		refuseWith(with, "a script", `Remove it. A script takes its values from "env" and $AKM_PARAMS.`)
	case folder == "tasks":
		u.Task = r.use(s, n, with)
	case folder == "workflows":
		r.call(s, u, n, with)
	case folder == "agents" || folder == "agent":
		n.Fault("non-executable-asset-ref", "an agent is a persona, and cannot be run", `Use a command, and name the agent in that command's "agent".`)
	case strings.HasPrefix(target, "docker://"):
		n.Fault("docker-action-unsupported", "Docker actions are not supported", `Call "docker run" in a shell step.`)
	case strings.ContainsAny(target[:1], "./~"):
		n.Fault("local-action-path-unsupported", `"uses" takes a ref, not a path`, "Write commands/<name> or scripts/<file>, or run the program in a shell step.")
	case strings.HasPrefix(target, "actions/checkout@"):
		n.Fault("unsupported-uses-target", fmt.Sprintf("remote action %.64q is not supported", target), "Remove the step: a run works in the directory where it was started.")
	case strings.Contains(target, "@"):
		n.Fault("unsupported-uses-target", fmt.Sprintf("remote action %.64q is not supported", target), "Do its work in a shell step.")
	default:
		n.Fault("unsupported-uses-target", fmt.Sprintf("%.64q is not something that a step can use", target), "Write akm/command, commands/<name>, scripts/<file>, tasks/<id> or workflows/<name>.")
	}
}

func refuseWith(with *yamldoc.Node, target, remedy string) {
	if with != nil {
		with.Key.Fault(withCode, fmt.Sprintf(`%s takes no "with"`, target), remedy)
	}
}

func builtinCommand(uses, with *yamldoc.Node) *Command {
	command := &Command{Position: position(uses)}
	if !yamlfield.BuiltinCommand(uses, with) {
		return command
	}
	for _, member := range with.Children {
		switch member.Key.Value {
		case "ref":
			command.Ref, command.Position = member.Text(), position(member)
		case "content":
			command.Content, command.Position = member.Text(), position(member)
		case "arguments":
			text, _ := member.Scalar()
			command.Arguments = &text
		}
		if len(member.Value) > maxTextBytes {
			member.Fault("limit-exceeded", member.Name()+" is larger than 256 KiB", "Shorten it.")
		}
	}
	return command
}
