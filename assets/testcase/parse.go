package testcase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
)

// MaxBytes bounds a case's file.
const MaxBytes = yamldoc.MaxBytes

const (
	maxResumes = 1000
	unlimited  = yamldoc.MaxNodes
)

var (
	caseKeys   = yamldoc.Keys{Known: strings.Fields("workflow description params event worktree budget resumes stubs expect")}
	budgetKeys = yamldoc.Keys{Known: strings.Fields("max_units max_tokens max_cost_usd")}
	expectKeys = yamldoc.Keys{Known: strings.Fields("status reason ran skipped outputs prompts")}
	stubKeys   = yamldoc.Keys{Known: strings.Fields(`output outputs env fail reason exit_code transient systemic down approve reject by
		unanswered conflict items cost tokens takes`)}

	// ownKey matches lines, so that a case with a syntax error is still recognized.
	ownKey = lazy.Regexp(`(?mi)^\x{FEFF}?(?:[ \t]*["']?stubs|(?:\{[ \t]*)?["']?(?:workflow|expect))["']?[ \t]*:`)
)

// Recognize tells a case, sound or not, from the other YAML in a folder of tests.
// One in UTF-16 or with bare CRs counts, so that it is refused and not passed over.
func Recognize(data []byte) bool {
	return ownKey().MatchString(strings.ToValidUTF8(strings.NewReplacer("\x00", "", "\r", "\n").Replace(string(data)), ""))
}

// Parse reads a case. The error is a *diag.Error with every fault of the file.
func Parse(path string, data []byte) (*Case, error) {
	source, ok := yamldoc.NewSource(path, data)
	c := &Case{file: source.File}
	if ok {
		c.read(source.Parse(len(source.Text)))
	}
	if err := source.Err(diag.WorkflowSourceInvalid); err != nil {
		return nil, err
	}
	return c, nil
}

// position is that of a member's key, or else of the value.
func position(n *yamldoc.Node) Position {
	if n == nil {
		return Position{}
	}
	n = cmp.Or(n.Key, n)
	return Position{n.Line, n.Column}
}

// optional takes a key with nothing after it for one that is left out.
func optional(n *yamldoc.Node) *yamldoc.Node {
	if n.Is(yamldoc.Null) {
		return nil
	}
	return n
}

func (c *Case) read(root *yamldoc.Node) {
	if root.Get("jobs") != nil {
		root.Fault("not-a-case", "this is a workflow's file, and not a case", "Name a case or a folder of them. --from-run makes one from the workflow's latest run.")
		return
	} else if !root.Only(caseKeys) {
		return
	}
	workflow := root.Require("workflow", "Name it, as in workflow: workflows/fix.")
	c.Workflow = Text{workflow.Text(), position(workflow)}
	c.Description, c.Worktree = root.Get("description").Text(), root.Get("worktree").Bool()
	c.Scheduled = root.Get("event").Word("workflow_dispatch", "schedule") == "schedule"
	c.Params = values(optional(root.Get("params")))
	c.Resumes, c.ResumesAt = int(root.Get("resumes").Int(0, maxResumes)), position(root.Get("resumes"))
	if n := root.Get("budget"); n.Only(budgetKeys) {
		c.Budget = ir.Budget{MaxUnits: int(n.Get("max_units").Int(1, yamldoc.MaxInt)), MaxTokens: n.Get("max_tokens").Int(1, yamldoc.MaxInt)}
		if cost, given := n.Get("max_cost_usd").Float(); given && cost <= 0 {
			n.Get("max_cost_usd").Must("more than 0", "Remove the key to keep the workflow's cap.")
		} else {
			c.Budget.MaxCostUSD = cost
		}
	}
	c.StubsAt = position(cmp.Or(root.Get("stubs"), workflow))
	for _, member := range optional(root.Get("stubs")).Members(unlimited) {
		c.Stubs = append(c.Stubs, stubs(member))
	}
	c.Expect.Status = Text{"completed", position(cmp.Or(root.Get("expect"), workflow))}
	if n := optional(root.Get("expect")); n.Only(expectKeys) {
		c.Expect.read(n)
	}
}

func values(n *yamldoc.Node) (all []Value) {
	for _, member := range n.Members(unlimited) {
		all = append(all, Value{member.Key.Value, member.JSON(), position(member)})
	}
	return all
}

func step(n *yamldoc.Node) Step {
	text, isText := n.Scalar()
	name, ok := ParseName(text)
	if isText && !ok {
		n.Fault("invalid-name", fmt.Sprintf("%.64q is no step's id or path", text),
			"Write it as in test or each[0]/fix#2/test. For a gate or a merge, add :check, :judge, :approval or :merge.")
	}
	return Step{name, position(n)}
}

func steps(n *yamldoc.Node) *Steps {
	if n == nil {
		return nil
	}
	list := &Steps{Position: position(n)}
	for _, item := range n.Items(0, unlimited) {
		list.Steps = append(list.Steps, step(item))
	}
	return list
}

func (e *Expect) read(n *yamldoc.Node) {
	if status := n.Get("status"); status != nil {
		e.Status = Text{status.Word("completed", "failed", "blocked", "waiting", "active"), position(status)}
	}
	e.Reason = Text{n.Get("reason").Text(), position(n.Get("reason"))}
	e.Ran, e.Skipped, e.Outputs = steps(n.Get("ran")), steps(n.Get("skipped")), values(n.Get("outputs"))
	for _, member := range n.Get("prompts").Members(unlimited) {
		prompt, texts := Prompt{Step: step(member.Key)}, []*yamldoc.Node{member}
		if member.Is(yamldoc.List) {
			texts = member.Items(1, unlimited)
		}
		for _, text := range texts {
			prompt.Contains = append(prompt.Contains, Text{text.Text(), position(text)})
		}
		e.Prompts = append(e.Prompts, prompt)
	}
}

func stubs(n *yamldoc.Node) Stubs {
	s, answers := Stubs{Step: step(n.Key), Always: !n.Is(yamldoc.List)}, []*yamldoc.Node{n}
	if !s.Always {
		answers = n.Items(1, unlimited)
	}
	for _, answer := range answers {
		if !answer.Is(yamldoc.Map) {
			answer.Must("an answer, or a list of answers", "Write {output: text}, or {} for a success with no output.")
		} else if answer.Only(stubKeys) {
			s.Answers = append(s.Answers, Answer{stub(answer), position(answer)})
		}
	}
	return s
}

func stub(n *yamldoc.Node) (s ir.Stub) {
	s.Output, s.By = n.Get("output").JSON(), n.Get("by").Text()
	s.Outputs, s.Env = texts(n.Get("outputs")), texts(n.Get("env"))
	s.Transient, s.Systemic, s.Down = n.Get("transient").Bool(), n.Get("systemic").Bool(), n.Get("down").Bool()
	if s.Reason = ir.Reason(n.Get("reason").Word(reasons()...)); n.Get("fail") != nil || n.Get("exit_code") != nil {
		s.Reason, s.Message = cmp.Or(s.Reason, ir.ReasonNonZeroExit), words(n.Get("fail"))
	}
	if code := n.Get("exit_code"); code != nil {
		s.ExitCode = new(int(code.Int(1, 255)))
	}
	s.Approved, s.Rejected = n.Get("approve") != nil, n.Get("reject") != nil
	verdict := cmp.Or(n.Get("approve"), n.Get("reject"))
	if s.Comment = words(verdict); slices.Contains([]string{"no", "false", "off", "n"}, strings.ToLower(s.Comment)) && s.Approved {
		verdict.Must("true, or a comment that does not read as a refusal", `To refuse, use "reject".`)
	}
	s.Unanswered, s.Conflict = n.Get("unanswered").Bool(), n.Get("conflict").Text()
	for _, item := range n.Get("items").Items(1, ir.MaxMapItems) {
		s.Items = append(s.Items, int(item.Int(0, ir.MaxMapItems)))
	}
	if cost, given := n.Get("cost").Float(); given && cost < 0 {
		n.Get("cost").Must("0 or more", "Give it in US dollars.")
	} else if given {
		s.CostUSD = &cost
	}
	if tokens := n.Get("tokens"); tokens != nil {
		s.Tokens = new(tokens.Int(0, 1<<40))
	}
	if text, given := n.Get("takes").Scalar(); given {
		var err error
		if s.TakesMs, err = assets.ParseTimeout(text); err != nil {
			n.Get("takes").Fault("invalid-value", `"takes" `+err.Error(), "Write it as in 90s or 2h.")
		}
	}
	checkKeys(n, s)
	return s
}

// checkKeys refuses the keys that contradict what the stub otherwise says.
func checkKeys(n *yamldoc.Node, s ir.Stub) {
	exclude := func(context string, keys ...string) { yamlfield.Exclude(n, "stub-conflict", context, keys...) }
	switch {
	case s.Unanswered:
		exclude("an answer that never comes", "output", "fail", "reason", "exit_code", "approve", "reject", "by", "takes")
	case s.Reason != "":
		exclude("a failure", "approve", "reject", "conflict")
	case s.Approved:
		exclude("an approval", "reject")
	}
	if s.Reason == "" && n.Get("reason") == nil {
		exclude("an answer that is no failure", "transient", "systemic", "down")
	}
	if !s.Rejected && n.Get("conflict") == nil {
		exclude("an answer that is neither a rejection nor a conflict", "items")
	}
}

// texts reads a mapping of names to text, which is nil if n is absent.
func texts(n *yamldoc.Node) (all map[string]string) {
	for _, member := range n.Members(unlimited) {
		if all == nil {
			all = map[string]string{}
		}
		all[member.Key.Value], _ = member.Scalar()
	}
	return all
}

// words reads a key whose value is a message, or true for none.
func words(n *yamldoc.Node) string {
	switch {
	case n.Is(yamldoc.String), n.Is(yamldoc.Number):
		return n.Value
	case n != nil && (!n.Is(yamldoc.Bool) || !n.Bool()):
		n.Must("text, or true", "To say the opposite, use the other key: output or fail, approve or reject.")
	}
	return ""
}

// reasons lists those for which an attempt can fail.
func reasons() (all []string) {
	for _, reason := range append(ir.RetryReasons(), ir.ReasonAuth, ir.ReasonQuota, ir.ReasonRejected, ir.ReasonContextLength,
		ir.ReasonPermissionDenied, ir.ReasonTruncated, ir.ReasonValidation, ir.ReasonCaptureIncomplete, ir.ReasonOutputLimit,
		ir.ReasonContextTooLarge, ir.ReasonCwdEscape, ir.ReasonOutputFile, ir.ReasonCheckout) {
		all = append(all, string(reason))
	}
	return all
}
