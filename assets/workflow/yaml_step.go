package workflow

import (
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/ir"
	"akm/ir/expr"
	"akm/ir/github"
)

var jobStepKeys = yamldoc.Keys{
	Known:   strings.Fields("id name if run uses with env shell working-directory timeout-minutes continue-on-error"),
	Refused: map[string]string{"needs": `Steps of a job run in order. Put "needs" on a job.`},
}

// jobStep reads one step of a job. Its id is fallbackID unless it has its own.
func (r *reader) jobStep(n *yamldoc.Node, fallbackID string, j *jobScope, parent *Step, scope scope) *Step {
	if !n.Only(jobStepKeys) {
		return nil
	}
	s := &Step{ID: r.planID(j.ID, fallbackID), Position: position(n), InJob: &ir.JobStep{}, parent: parent, chained: true}
	s.InJob.Env = r.setEnv(&scope, n.Get("env"), j.site(scope))
	s.site = j.site(scope)
	if id := n.Get("id"); id != nil {
		s.InJob.Name = stepID.read(id)
		s.ID, s.Position, j.names = r.planID(j.ID, s.InJob.Name), position(id), append(j.names, s.InJob.Name)
	}
	s.Title, s.If = string(r.template(n.Get("name"), s.site)), r.githubCondition(n.Get("if"), s.site)
	s.Unit = &Unit{Env: scope.literals, Secrets: scope.secrets, Queue: j.Queue, DefaultTools: scope.tools}
	r.stepLimits(n, s)
	run, uses := n.Get("run"), n.Get("uses")
	if (run == nil) == (uses == nil) {
		n.Fault("step-target-xor", `a step needs exactly one of "run" and "uses"`, `Use "run" for shell text, and "uses" for a command or a script.`)
	}
	for _, name := range []string{"env", "timeout-minutes"} {
		if member := n.Get(name); member != nil {
			s.Unit.own = append(s.Unit.own, Word{name, position(member.Key)})
		}
	}
	if uses != nil {
		r.uses(s, s.Unit, uses, n.Get("with"))
		r.promptExpressions(s, n.Get("with"))
	}
	if run != nil {
		r.setRun(&scope, n, s.site)
		r.script(s, run, scope)
	}
	if run == nil && uses != nil {
		yamlfield.Exclude(n, "uses-field-conflict", `a step with "uses"`, "shell", "working-directory")
	} else if run != nil && uses == nil {
		yamlfield.Exclude(n, "run-field-conflict", `a step with "run"`, "with")
	}
	return s
}

// stepLimits reads how long a step may take, and whether it may fail.
func (r *reader) stepLimits(n *yamldoc.Node, s *Step) {
	if tolerate := n.Get("continue-on-error"); computed(tolerate) {
		s.InJob.ContinueOnError = r.template(tolerate, s.site)
	} else {
		s.Unit.ContinueOnError = tolerate.Bool()
	}
	if limit := n.Get("timeout-minutes"); computed(limit) {
		s.InJob.TimeoutMinutes = r.template(limit, s.site)
	} else if ms := minutes(limit); ms > 0 {
		s.Unit.Settings.TimeoutMs = assets.Setting[int64]{Value: opt.Of(ms), File: r.source.Path, Line: limit.Line}
	}
}

// promptExpressions notes those in a command's content and arguments. They go
// into the frozen prompt as they are written, and are replaced there.
func (r *reader) promptExpressions(s *Step, with *yamldoc.Node) {
	for _, n := range []*yamldoc.Node{with.Get("content"), with.Get("arguments")} {
		if s.Unit.Command == nil || !computed(n) {
			continue
		}
		for _, part := range expr.Split(string(r.template(n, s.site))) {
			if part.IsExpression {
				s.InJob.Prompt = append(s.InJob.Prompt, ir.Template(part.Text))
			}
		}
	}
	slices.Sort(s.InJob.Prompt)
	s.InJob.Prompt = slices.Compact(s.InJob.Prompt)
}

// githubRunner matches what only GitHub's runner provides. Left alone, a
// variable would be empty, and "git checkout $GITHUB_SHA" would run.
var githubRunner = lazy.Regexp(`::(?:set-output|set-env|add-path|save-state|add-mask)\b|` +
	`(?:\$\{?|\$env:|%)(?:GITHUB_(?:STATE|SHA|ACTOR|(?:HEAD_|BASE_)?REF(?:_NAME|_TYPE)?|REPOSITORY(?:_OWNER)?|` +
	`EVENT_PATH|RUN_(?:NUMBER|ATTEMPT)|(?:SERVER|API)_URL)|RUNNER_(?:NAME|TOOL_CACHE))\b`)

// insteadOfCommand has the remedy for each of the commands that a script gives GitHub's runner by printing them.
var insteadOfCommand = map[string]string{
	"::set-output": `Write echo "name=value" >> "$GITHUB_OUTPUT".`,
	"::set-env":    `Write echo "NAME=value" >> "$GITHUB_ENV".`,
	"::add-path":   `Write echo "directory" >> "$GITHUB_PATH".`,
	"::save-state": "Remove it: only an action reads its state.",
	"::add-mask":   `Keep the value in the bundle's secrets/, and give it to the step under "env".`,
}

// script reads a step's `run`. With an expression in it, the unit has the text as it is written.
func (r *reader) script(s *Step, run *yamldoc.Node, scope scope) {
	text := argument(run, maxArgumentBytes, `Move the text into scripts/, and run it with "uses".`)
	if run.Is(yamldoc.String) {
		run.Text()
		r.template(run, s.site)
	}
	for at := range run.Matches(githubRunner()) {
		name := strings.TrimLeft(strings.TrimPrefix(at.Value, "$env:"), "${%")
		if remedy, isCommand := insteadOfCommand[name]; isCommand {
			at.Fault(contextCode, name+" works only on GitHub's runners", remedy)
		} else if !scope.sets(name) {
			at.Fault(contextCode, name+" is set only on GitHub's runners", `Find the value in the script, or set the variable yourself under "env".`)
		}
	}
	exec, err := github.Run(string(scope.shell), text)
	if err != nil { // The shell is computed, or has its own fault.
		exec = ir.Exec{Argv: []string{string(scope.shell), text}}
	}
	exec.Cwd, s.Unit.Exec = string(scope.directory), &exec
	if ir.Template(text).Computed() || scope.shell.Computed() || scope.directory.Computed() {
		s.InJob.Run = &ir.Run{Text: ir.Template(text), Shell: scope.shell, Directory: scope.directory}
	}
}
