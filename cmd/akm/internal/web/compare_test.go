package web_test

import (
	"net/http"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// editedRuns are two of a prompt that is one long line, with a word changed near its end.
func editedRuns(tb testing.TB, s *served) (first, second string) {
	model := mockmodel.Start(tb, func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "Done."} })
	s.Write(e2e.ConfigFile, `{"defaults": {"engine": "mock"}, "engines": {"mock": {"kind": "llm", "model": "small", "temperature": 0.25,
		"endpoint": "`+model.URL+`/v1/chat/completions"}}}`)
	run := func(word string) string {
		return s.run(s.Write("long.md", "---\nsteps:\n  - {id: write}\n  - {id: after, "+shell("true")+"}\n---\n## write\n"+
			strings.Repeat("Write well. ", 400)+"Be "+word+". "+strings.Repeat("Then stop. ", 400)+"\n## after\nAfter.\n"))
	}
	return run("brief"), run("thorough")
}

func TestCompareShowsAnEditFarAlongALineAndAReusedStepLeadsToItsAttempt(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	first, second := editedRuns(t, s)
	page := s.get("/diff?run="+idOf(second)).says("Be brief . Then stop.", "Be thorough . Then stop.", "source long.md changed")
	if words := page.words(); strings.Index(words, "write · prompt") > strings.Index(words, "Files behind them") {
		t.Errorf("the files come before what changed in them: %s", words)
	}
	page.lacks(s.OK("workflow", "plan", "long.md").Get("sourceReadSet.0.hash"))
	if whole := s.get(page.link("Plain text")).body; strings.Count(whole, "Write well.") != 800 {
		t.Errorf("the whole diff has %d bytes", len(whole))
	}
	s.get(first+"/steps/write").says("Settings", "engine mock", "model small", "/inference/temperature 0.25", "config.json:1")

	fork := first
	for range 2 {
		fork = "/runs/" + s.OK("workflow", "fork", idOf(fork), "--from", "after").Get("run.id")
	}
	origin := s.get(fork + "/steps/write").says("Nothing was sent").lacks("Write well.").link("See the attempt that made it")
	if got := s.request(http.StatusSeeOther, "GET", origin, "").header.Get("Location"); got != first+"/steps/write?attempt=1" {
		t.Errorf("the reused step leads to %s, and not into %s", got, first)
	}
	s.request(http.StatusBadRequest, "GET", origin+"?item=1", "").says("has no item 1")
}
