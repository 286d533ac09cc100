package task

import (
	"fmt"
	"path"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
	"akm/internal/secret"
	"akm/ir/github"
)

// commonKeys are at the top level in both versions.
var commonKeys = strings.Fields("version name uses run with env shell working-directory")

func position(n *yamldoc.Node) Position { return Position{n.Line, n.Column} }

func (t *Task) readTarget(root *yamldoc.Node) {
	t.Name = text(root.Get("name"))
	switch run, uses := root.Get("run"), root.Get("uses"); {
	case run != nil && uses != nil:
		uses.Key.Fault("task-target-xor", `a task has "run" or "uses", not both`, "Keep one. Several steps make a workflow.")
	case run != nil:
		t.readRun(root)
	case uses != nil:
		yamlfield.Exclude(root, "uses-field-conflict", `a task with "uses"`, "shell", "working-directory")
		t.readUses(uses, root.Get("with"))
	default:
		root.Fault("task-target-xor", `a task needs "run" or "uses"`, `Use "run" for shell text, and "uses" for a command, a script or a workflow.`)
	}
	env := root.Get("env")
	if !env.Expect(yamldoc.Map) || len(env.Children) == 0 {
		return
	}
	if t.Target.Kind == Workflow {
		env.Key.Fault("workflow-env-unsupported", `a task cannot give "env" to a workflow`, `Set the variables in the workflow, or pass the values as inputs.`)
	}
	t.Settings.Environment = yamlfield.Setting(t.file.Path, env, t.readEnv)
}

func (t *Task) readEnv(n *yamldoc.Node) map[string]string {
	env := map[string]string{}
	for _, member := range n.Children {
		name := identifier(keyText(member), "variable")
		env[name], _ = member.Scalar()
		refuseNUL(member)
		if secret.LooksSecret(name, env[name]) {
			t.warn(member.Line, `%s looks like a secret, and "env" is stored in clear; export it before the task starts, and name it in "redact"`, name)
		}
		if strings.Contains(env[name], "${{") {
			t.warn(member.Line, "%s is passed as written: GitHub expressions are not evaluated", name)
		}
	}
	return env
}

// keyText returns a member's key as text, which is what `true:` is in JSON.
func keyText(member *yamldoc.Node) *yamldoc.Node {
	member.Key.Kind = yamldoc.String
	return member.Key
}

func refuseNUL(n *yamldoc.Node) {
	if strings.Contains(n.Value, "\x00") {
		n.Must("free of NUL characters", "Remove the NUL.")
	}
}

var (
	expression = lazy.Regexp(`\$\{\{`)
	// escapingPath is absolute, climbs, or has an empty segment, with either separator.
	escapingPath = lazy.Regexp(`^[\\/]|^[A-Za-z]:[\\/]|(^|[\\/])\.\.([\\/]|$)|[\\/]{2}|[\\/]$`)
)

func (t *Task) readRun(root *yamldoc.Node) {
	run := root.Get("run")
	yamlfield.Exclude(root, "run-field-conflict", `a task with "run"`, "with")
	refuseNUL(run)
	for at := range run.Matches(expression()) {
		at.Fault("unsupported-github-expression", "GitHub expressions and contexts are not supported",
			"Write a literal value. The task's inputs are JSON in $AKM_TASK_INPUTS.")
	}
	shell := ""
	if n := root.Get("shell"); n != nil {
		shell = n.Word(github.Shells()...)
	}
	t.Target = Target{Kind: Shell, Position: position(run), Exec: github.Inline(shell, run.Text())}
	if n := root.Get("working-directory"); n != nil {
		refuseNUL(n)
		if escapingPath().MatchString(n.Value) {
			n.Fault("working-directory-escape", `"working-directory" must be a plain path inside the bundle`,
				`Write it from the bundle's root, with no "..", and no "/" at either end or doubled.`)
		}
		t.Target.CwdAt = position(n)
		if dir := path.Clean(nonEmpty(n)); dir != "." {
			t.Target.Exec.Cwd = dir
		}
	}
}

var (
	assetRef  = lazy.Regexp(`^(?:[^/]*//)?(commands|scripts|workflows|agents|tasks)/(?:[^/]|$)`)
	actionRef = lazy.Regexp(`^[A-Za-z0-9][\w-]*(/[\w.-]+)+@[^\s@]+$`)
	refKinds  = map[string]TargetKind{"commands": Command, "scripts": Script, "workflows": Workflow}
)

func (t *Task) readUses(uses, with *yamldoc.Node) {
	const remedy = "Write akm/command, commands/<name>, scripts/<file> or workflows/<name>."
	target, folder := uses.Text(), ""
	if m := assetRef().FindStringSubmatch(target); m != nil {
		folder = m[1]
	}
	t.Target = Target{Kind: refKinds[folder], Position: position(uses), Ref: target}
	switch {
	case target == "":
	case target == "akm/command":
		t.readBuiltin(uses, with)
	case t.Target.Kind != "":
		if _, err := assets.ParseCanonicalRef(target); err != nil {
			uses.Fault("invalid-ref", fmt.Sprintf("%.200v", err), `Write it in NFC, with "/" between names, and without whitespace, "." or ".." segments or a "#" fragment.`)
		}
		t.readWith(with)
	case folder == "agents":
		uses.Fault("non-executable-asset-ref", "an agent is a persona, and cannot be run", `Use a command, and name the agent in "agent".`)
	case folder == "tasks":
		uses.Fault("unsupported-uses-target", "a task cannot use another task", "Use that task's own target, or write a workflow whose steps use tasks.")
	case actionRef().MatchString(target) && t.Version == 3:
		t.Target.Kind = Action
		with.Expect(yamldoc.Map)
	case actionRef().MatchString(target):
		uses.Fault("unsupported-uses-target", fmt.Sprintf("GitHub action %.64q is not supported", target), `Do its work in "run".`)
	default:
		uses.Fault("unsupported-uses-target", fmt.Sprintf("%.64q is not something that a task can use", target), remedy)
	}
}

func (t *Task) readWith(with *yamldoc.Node) {
	remedy := `Declare typed parameters under "inputs", in version 4.`
	switch {
	case with == nil:
		return
	case t.Target.Kind == Workflow && t.Version == 3:
		t.Target.Params = values(with)
		return
	case t.Target.Kind == Command:
		remedy = "To pass arguments, write uses: akm/command and with: {ref: " + t.Target.Ref + ", arguments: <text>}."
	}
	with.Key.Fault("with-unsupported", fmt.Sprintf(`a %s target takes no "with"`, t.Target.Kind), remedy)
}

func (t *Task) readBuiltin(uses, with *yamldoc.Node) {
	t.Target.Kind, t.Target.Ref = Command, ""
	if !yamlfield.BuiltinCommand(uses, with) {
		return
	}
	if ref := with.Get("ref"); ref != nil {
		t.Target.Ref, t.Target.Position = nonEmpty(ref), position(ref)
	}
	if content := with.Get("content"); content != nil {
		t.Target.Content, t.Target.Position = text(content), position(content)
	}
	if arguments := with.Get("arguments"); arguments != nil {
		t.Target.Arguments = new(text(arguments))
	}
}
