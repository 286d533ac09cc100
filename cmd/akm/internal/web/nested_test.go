package web_test

import (
	"net/http"
	"strings"
	"testing"

	"akm/test/e2e"
)

// nestedRun waits at the gate of a step in a loop, for each of two items.
func nestedRun(s *served) string {
	return s.run(s.Write("nested.md", `---
params: { files: { type: array, default: [a.go, b.go] } }
steps:
  - id: each
    map:
      over: params.files
      steps:
        - id: repair
          loop:
            max: 2
            until: loop.round == 1
            steps:
              - { id: nap, wait: { for: 1ms } }
              - { id: edit, gate: { approval: true }, unit: { exec: { command: [echo, a draft] } } }
  - { id: go, wait: { signal: go } }
---
## edit
Edits.
`))
}

func TestNestedStepsHavePagesAndTakeAnswers(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := nestedRun(s)
	edit := func(item string) string { return run + "/steps/each%5B" + item + "%5D%2Frepair%231%2Fedit" }
	page := s.get(run)
	page.says("each[1]/repair#1/edit needs your approval", "b.go", "a draft", "0 of 2", "each[0]/repair#1/nap waited")
	if !strings.Contains(page.body, `action="`+edit("1")+`/approve"`) {
		t.Errorf("no form posts to %s", edit("1"))
	}
	page.says("each[1] waiting b.go repair waiting round 1 of at most 2", "each[1]/repair#1 waiting nap completed")
	s.get(run+"/steps/each").says("all 2 waiting 2", "each[0] a.go waiting repair waiting", "each[0]/repair#1/edit needs your approval")
	s.get(run+"/steps/each%5B0%5D%2Frepair").says("Rounds", "each[0]/repair#1", "nap")
	s.get(edit("0")).says("needs your approval", "a draft")
	s.request(http.StatusSeeOther, "POST", edit("1")+"/approve", "")
	s.waitForWords(run, "1 item completed each[0] waiting a.go")
	s.request(http.StatusSeeOther, "POST", edit("0")+"/approve", "")
	s.waitForWords(run, "go waits for the signal go")
	s.get(run).says("1 of 2", "2 items completed").lacks("needs your approval")
	s.get(s.get(edit("1")).link("Fork from here")).says("each[1]/repair#1/nap reused each[1]/repair#1/edit runs").lacks("No run was started")
}
