package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets/internal/yamldoc"
)

const (
	contextCode  = "unsupported-github-context"
	secretRemedy = `Give it to the step as a whole variable, as in env: {TOKEN: "${{ secrets.TOKEN }}"}, and use "$TOKEN" in the script.`
)

var (
	githubMembers = strings.Fields("workspace run_id job workflow event_name event")
	// absentContexts has the remedy for each context of GitHub's that akm lacks, and for a Markdown workflow's.
	absentContexts = map[string]string{
		"vars":     `Use "env", or an input.`,
		"strategy": `Add the value to the matrix, under "include".`,
		"params":   "Write inputs.<name>.",
	}
)

// checkAccess reports a path that cannot be read where it stands. On GitHub a
// misspelt name is null, and the workflow goes on without a word.
func (r *reader) checkAccess(a access) {
	switch context := a.path[0].Key; {
	case context == "secrets":
		r.fault(a.Position, contextCode, `a secret can only be the whole value of a variable under "env"`, secretRemedy)
	case absentContexts[context] != "":
		r.fault(a.Position, contextCode, fmt.Sprintf("the context %q is not supported", context), absentContexts[context])
	case !slices.Contains(inStep, context) && context != "jobs":
		r.fault(a.Position, "unknown-context", fmt.Sprintf("there is no context %.64q", context), yamldoc.Choices(context, a.contexts)+" Text goes in single quotes.")
	case !slices.Contains(a.contexts, context):
		r.fault(a.Position, "unknown-context", fmt.Sprintf("the context %q cannot be read here", context), strings.Replace(yamldoc.Choices("", a.contexts), "Remove it", "Write a literal value", 1))
	case context == "matrix" && a.job.Strategy == nil:
		r.fault(a.Position, "unknown-context", fmt.Sprintf("job %q has no matrix", a.job.ID), `Add "strategy.matrix" to the job.`)
	case len(a.path) > 1:
		r.checkMembers(a)
	}
}

func (r *reader) checkMembers(a access) {
	switch name := word(a.path[1]); a.path[0].Key {
	case "inputs":
		r.checkInput(a, 1)
	case "env":
		if _, secret := a.secrets[name]; secret {
			r.fault(a.Position, contextCode, fmt.Sprintf("env.%s holds a secret, which an expression cannot read", name), fmt.Sprintf(`Use "$%s" in the script.`, name))
		}
	case "steps":
		if r.known(a, 1, "earlier step of this job with the id", a.job.names[:a.steps], "Give an earlier step of the job that id.") != "" {
			r.known(a, 2, "", strings.Fields("outputs outcome conclusion"), "")
		}
	case "needs":
		r.checkJob(a, r.known(a, 1, "job that this one needs with the id", a.job.Needs, `Add it to the job's "needs".`))
	case "jobs":
		r.checkJob(a, r.known(a, 1, "job", slices.Sorted(maps.Keys(r.jobs)), "Use the id of one of this workflow's jobs."))
	case "job":
		r.provided(a, 1, "status")
	case "runner":
		r.checkLocal(a, r.provided(a, 1, "os", "arch", "temp"))
	case "github":
		if member := r.provided(a, 1, githubMembers...); member == "workspace" {
			r.checkLocal(a, member)
		} else if member == "event" && r.provided(a, 2, "inputs") != "" {
			r.checkInput(a, 3)
		}
	}
}

func (r *reader) checkInput(a access, at int) {
	names := slices.Collect(maps.Keys(r.w.Params))
	names = slices.AppendSeq(names, maps.Keys(r.w.ParamsOfCall()))
	slices.Sort(names)
	r.known(a, at, "input", slices.Compact(names), `Declare it under "inputs", in "on".`)
}

// checkJob checks what follows the id of a job. A called workflow's outputs are not known here.
func (r *reader) checkJob(a access, id string) {
	if j := r.jobs[id]; j != nil && r.known(a, 2, "", []string{"outputs", "result"}, "") == "outputs" && !j.Calls {
		r.known(a, 3, fmt.Sprintf("output of job %q with the name", id), slices.Sorted(maps.Keys(j.Outputs)), `Declare it under that job's "outputs".`)
	}
}

// checkLocal refuses what only a worker knows, in a job that names a queue.
func (r *reader) checkLocal(a access, member string) {
	if member != "" && a.job != nil && a.job.Queue != "" {
		r.fault(a.Position, contextCode, fmt.Sprintf("%s is not known for a job on the queue %q", a.path[:2], a.job.Queue),
			fmt.Sprintf(`Use "$%s" in the script.`, strings.ToUpper(a.path[0].Key+"_"+member)))
	}
}

// known returns the one of names that is at an index of the path, in any case. It is empty if
// the path has ended, and after a fault. What and remedy are empty for a member that GitHub defines.
func (r *reader) known(a access, at int, what string, names []string, remedy string) string {
	if at >= len(a.path) {
		return ""
	}
	name := word(a.path[at])
	if slices.Contains(names, name) {
		return name
	} else if i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return names[i]
	} else if what == "" {
		r.fault(a.Position, "unknown-member", fmt.Sprintf("%.200s has no member %.64q", a.path[:at], name), yamldoc.Choices(name, names))
		return ""
	}
	if meant := r.suggest(name, names); meant != "" {
		remedy = fmt.Sprintf("Did you mean %q?", meant)
	}
	r.fault(a.Position, "unknown-member", fmt.Sprintf("there is no %s %.64q", what, name), remedy)
	return ""
}

// provided is known, for a context of which akm has only some members.
func (r *reader) provided(a access, at int, names ...string) string {
	if at >= len(a.path) {
		return ""
	} else if name := strings.ToLower(word(a.path[at])); slices.Contains(names, name) {
		return name
	}
	r.fault(a.Position, contextCode, fmt.Sprintf("%.200s has no value outside GitHub", a.path[:at+1]),
		fmt.Sprintf("%s has only %s. Use an input, or find the value in a step.", a.path[:at], strings.Join(names, ", ")))
	return ""
}
