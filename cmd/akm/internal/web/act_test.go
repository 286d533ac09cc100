package web_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"akm/test/e2e"
)

func TestEveryRouteButHealthIsGuarded(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "ask", "first, "+shell("true"), "ask, approval: {}"))
	for _, route := range []string{
		"GET /", "GET /diff", "GET /schedules", "GET /static/live.js", "GET " + run, "GET " + run + "/steps/ask", "GET " + run + "/attempts/1/log",
		"POST " + run + "/cancel", "POST " + run + "/steps/ask/approve", "POST " + run + "/steps/ask/reject",
	} {
		method, path, _ := strings.Cut(route, " ")
		s.request(http.StatusUnauthorized, method, path, "", "Authorization: ", "Accept: text/html").says("needs a token")
		s.request(http.StatusForbidden, method, path, "", "Host: other.example").says("--allow-host")
		s.request(http.StatusForbidden, method, path, "", "Origin: http://other.example")
	}
	s.request(http.StatusOK, "GET", "/healthz", "", "Authorization: ")
	s.request(http.StatusNotFound, "GET", run+"/steps/ask/approve", "")
	s.get(run).says("ask needs your approval")
}

func TestAnswersAndCancelsReachTheRun(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	path := flow(s.Sandbox, "ask", "ask, approval: {}", "after, "+shell("touch began; "+until("never")))

	run := s.run(path)
	s.request(http.StatusBadRequest, "POST", run+"/steps/ask/reject", "comment="+strings.Repeat("x", 70<<10)).says("64 KiB")
	s.request(http.StatusSeeOther, "POST", run+"/steps/ask/reject", "comment=Not+today")
	s.get(run).says("Not today").lacks("needs your approval")
	s.OK("workflow", "status", idOf(run)).Want("run.status", "failed")

	run = s.run(path, "--new")
	s.request(http.StatusSeeOther, "POST", run+"/steps/ask/approve", "comment=Read+it")
	s.get(run+"/steps/ask").says("approved by", "(web)", "Read it")
	s.request(http.StatusConflict, "POST", run+"/steps/ask/reject", "").says("Nothing was changed")
	s.WaitForFile("began")
	s.request(http.StatusSeeOther, "POST", run+"/cancel", "")
	s.get(run).says("cancelled").lacks("Cancel run")
}

func TestARunApprovedInThePageAndItsTokenOutlastARestart(t *testing.T) {
	t.Parallel()
	box := e2e.New(t)
	start := func() *served {
		s := serve(t, box, "--token-file", "token", "--allow-host", "akm.example")
		if s.token != "" {
			t.Error("the token of a file is printed")
		}
		s.token = strings.TrimSpace(box.Read("token"))
		return s
	}
	s := start()
	run := s.run(flow(box, "ask", "ask, approval: {}", "after, "+shell("echo once >>ledger; "+until("go"))))
	s.request(http.StatusSeeOther, "POST", run+"/steps/ask/approve", "", "Host: akm.example")
	box.WaitForFile("ledger")
	s.stop()

	again := start()
	again.token = s.token
	box.Write("go", "")
	again.waitForWords(run, "Steps 2 of 2")
	if got := box.Read("ledger"); got != "once\n" {
		t.Errorf("the step left %q", got)
	}
}

func TestAnOpenPageIsSentItsChanges(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.detach(flow(s.Sandbox, "talk", "talk, "+shell("echo $((40+2))nd; "+until("more")+"; echo $((40+3))rd; "+until("end"))))
	response := s.open("GET", run+"/steps/talk", "", "Accept: text/event-stream")
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	await := func(words string, final bool) {
		t.Helper()
		for lines.Scan() {
			var update struct {
				HTML  string
				Final bool
			}
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &update) == nil &&
				update.Final == final && strings.Contains(reply{body: update.HTML}.words(), words) {
				return
			}
		}
		t.Fatalf("the stream ended before %q: %v", words, lines.Err())
	}
	await("42nd", false)
	s.Write("more", "")
	await("42nd 43rd", false)
	s.Write("end", "")
	await("talk completed", true)
}
