package web_test

import (
	"net/http"
	"strings"
	"testing"

	"akm/test/e2e"
)

func TestAnAnswerReachesOnlyTheQuestionThatWasSeenAndIsKept(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "twice", "first, approval: {}", "second, approval: {}"))
	s.postTwice(run+"/steps/first/approve", s.get(run).form("/first/approve"))
	s.waitForWords(run, "second needs your approval")

	old := s.get(run).form("/second/approve", "comment", "Not on a Friday")
	s.postTwice(run+"/steps/second/reject", old)
	s.waitForWords(run, "rejected at step second")
	s.request(http.StatusConflict, "POST", run+"/steps/second/approve", old).says("already been answered", "Not on a Friday")
	s.post(run+"/resume", s.get(run).form("/resume"))
	s.waitForWords(run, "second needs your approval")

	s.post(run+"/steps/second/reject", old)
	s.request(http.StatusConflict, "POST", run+"/steps/second/approve", old).says("has asked again")
	page := s.get(run).says("second needs your approval rejected by", "Not on a Friday")
	s.post(run+"/steps/second/approve", page.form("/second/approve"))
	s.waitForWords(run, "Steps 2 of 2")
	s.get(run).says("second was rejected by", "Not on a Friday", "second was approved by")
	s.get(run+"/steps/second").says("Answers rejected by", "Not on a Friday approved by")
}

// planToApprove stops at two approvals: one with a structured input and a long question, and one with no input.
func planToApprove(s *served) string {
	s.Write("plan.json", `{"title": "Drop \"old\" tables", "sql": "DROP TABLE a;\nDROP TABLE b;"}`)
	path := flow(s.Sandbox, "plan", "plan, output: {type: object}, "+shell("cat plan.json"), "notes, "+shell("echo $((6*7)) rows"),
		"bare, needs: [notes], approval: {}", "ask, needs: [plan], inputs: [steps.plan.output], approval: {}")
	return s.run(s.Write(path, s.Read(path)+strings.Repeat("Think it over. ", 700)+"At ten thousand. "+strings.Repeat("Think again. ", 2000)+"The very end?\n"))
}

func TestWhatIsApprovedIsBesideTheButtonAsItsOwnText(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := planToApprove(s)
	for _, path := range []string{run, run + "/steps/ask"} {
		page := s.get(path).says(`ask needs your approval steps.plan.output Plain text sql: DROP TABLE a; DROP TABLE b; title: Drop "old" tables About ask.`, "At ten thousand.")
		if whole := s.get(page.link("Read the whole question")).body; !strings.HasSuffix(whole, "The very end?") {
			t.Errorf("the whole question ends in %q", whole[len(whole)-20:])
		}
	}
	s.get(run).says("bare needs your approval steps.notes.output Plain text 42 rows About bare. Approve Reject")
}
