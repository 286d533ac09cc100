package workflow

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/internal/secret"
	"akm/ir"
)

var (
	jobStepKeys = yamldoc.Keys{
		Known:   strings.Fields("id name run uses with env shell working-directory timeout-minutes continue-on-error"),
		Refused: map[string]string{"if": noConditions, "needs": `Steps of a job run in order. Put "needs" on a job.`},
	}
	runDefaultsKeys = yamldoc.Keys{Known: strings.Fields("shell working-directory")}
)

// maxArgumentBytes is what Linux allows one argument or variable, less room for a name.
const maxArgumentBytes = 127 << 10

// A scope is what a step inherits from its job and its workflow.
type scope struct {
	// env has a map for each level that sets variables, the outermost first.
	env              []map[string]string
	shell, directory string
	queue            string
	timeout          assets.Setting[int64]
	tools            assets.Setting[ir.Tools]
	continueOnError  bool
}

// scope lays what a workflow, a job or a step sets over outer.
func (r *reader) scope(n *yamldoc.Node, outer scope) scope {
	s := outer
	if env := r.env(n.Get("env")); len(env) > 0 {
		s.env = append(slices.Clip(s.env), env)
	}
	if defaults := n.Get("defaults"); defaults.Only(yamldoc.Keys{Known: []string{"run", "tools"}}) {
		if defaults.Get("run").Only(runDefaultsKeys) {
			s.setRun(defaults.Get("run"))
		}
		if tools := defaults.Get("tools"); tools != nil {
			s.tools = yamlfield.Setting(r.source.Path, tools, yamlfield.Tools)
		}
	}
	if tolerate := n.Get("continue-on-error"); tolerate.Bool() {
		s.continueOnError = true
	}
	timeout := n.Get("timeout-minutes")
	if minutes, ok := timeout.Float(); ok {
		if ms := math.Round(minutes * 60e3); ms < 1 || ms > assets.MaxTimeoutMs {
			timeout.Must("more than 0 and at most 35791", "Choose a number of minutes in that range.")
		} else if limit, limited := s.timeout.Value.Get(); !limited || int64(ms) < limit {
			s.timeout = assets.Setting[int64]{Value: opt.Of(int64(ms)), File: r.source.Path, Line: timeout.Line}
		}
	}
	return s
}

func (s *scope) setRun(n *yamldoc.Node) {
	if shell := n.Get("shell").Text(); shell != "" {
		if s.shell = shell; !slices.Contains(yamlfield.Shells(), shell) {
			n.Get("shell").Fault("unsupported-shell", fmt.Sprintf("shell %.64q is not supported", shell), yamldoc.Choices(shell, yamlfield.Shells()))
		}
	}
	if dir := n.Get("working-directory"); dir != nil {
		s.directory = directory(dir)
	}
}

func (s *scope) sets(name string) bool {
	return slices.ContainsFunc(s.env, func(level map[string]string) bool { _, ok := level[name]; return ok })
}

func (r *reader) env(n *yamldoc.Node) map[string]string {
	env := map[string]string{}
	for _, member := range n.Members(256) {
		name := variable.read(member.Key)
		if env[name] = ""; !member.Is(yamldoc.Null) {
			env[name] = argument(member, maxArgumentBytes, "Keep it in a file.")
		}
		if secret.LooksSecret(name, env[name]) {
			r.w.warn(position(member), "%s looks like a secret, and literal variables are stored in clear; a Markdown workflow can use an env asset", name)
		}
	}
	return env
}

// jobStep reads one step of a job. Its id is fallbackID unless it has its own.
func (r *reader) jobStep(n *yamldoc.Node, fallbackID string, outer scope) *Step {
	if !n.Only(jobStepKeys) {
		return nil
	}
	s := &Step{ID: fallbackID, Position: position(n), chained: true}
	if id := n.Get("id"); id != nil {
		s.ID, s.Position = stepID.read(id), position(id)
	}
	s.Title, _ = n.Get("name").Scalar()
	scope := r.scope(n, outer)
	s.Unit = &Unit{Settings: assets.Settings{TimeoutMs: scope.timeout}, Env: scope.env, Queue: scope.queue, ContinueOnError: scope.continueOnError}
	s.Unit.DefaultTools = scope.tools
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
	}
	if run != nil {
		scope.setRun(n)
		s.Unit.Exec = shellExec(run, scope)
	}
	if run == nil && uses != nil {
		yamlfield.Exclude(n, "uses-field-conflict", `a step with "uses"`, "shell", "working-directory")
	} else if run != nil && uses == nil {
		yamlfield.Exclude(n, "run-field-conflict", `a step with "run"`, "with")
	}
	return s
}

// githubRunner matches what only GitHub's runner provides. Left alone, a
// variable would be empty, and "rm -r $GITHUB_WORKSPACE/out" would run.
var githubRunner = lazy.Regexp(`::(?:set-output|set-env|add-path|save-state|add-mask)\b|` +
	`(?:\$\{?|\$env:|%)(?:GITHUB_(?:OUTPUT|ENV|PATH|STATE|STEP_SUMMARY|WORKSPACE|SHA|JOB|ACTOR|WORKFLOW|` +
	`(?:HEAD_|BASE_)?REF(?:_NAME|_TYPE)?|REPOSITORY(?:_OWNER)?|EVENT_(?:NAME|PATH)|RUN_(?:ID|NUMBER|ATTEMPT)|(?:SERVER|API)_URL)|` +
	`RUNNER_(?:OS|ARCH|NAME|TEMP|TOOL_CACHE))\b`)

func shellExec(run *yamldoc.Node, scope scope) *ir.Exec {
	script := argument(run, maxArgumentBytes, `Move the text into scripts/, and run it with "uses".`)
	if run.Is(yamldoc.String) {
		run.Text()
	}
	for at := range run.Matches(githubRunner()) {
		name := strings.TrimLeft(strings.TrimPrefix(at.Value, "$env:"), "${%")
		if !scope.sets(name) {
			at.Fault("unsupported-github-context", name+" works only on GitHub's runners",
				`Pass values between steps in files, or set the variable yourself under "env".`)
		}
	}
	exec := yamlfield.Run(scope.shell, script)
	exec.Cwd = scope.directory
	return &exec
}
