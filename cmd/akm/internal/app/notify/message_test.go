package notify

import (
	"strings"
	"testing"
	"unicode/utf8"

	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

func TestAStepsWordsStayTextInAChat(t *testing.T) {
	m := ofAlert(engine.Alert{
		Kind: engine.AlertFailed, Run: view.Run{ID: "01RUN", Ref: "kit//workflows/x"}, Step: "build", Cause: "non_zero_exit",
		Detail: "<!channel> ` @everyone [click](http://x)\n\x1b[31mred",
	})
	const want = "akm: `kit//workflows/x` failed at step `build` (non zero exit): `‹!channel› ' @everyone [click](http://x) red`. Next: `akm workflow status 01RUN`"
	if m.Text != want || m.Content != want {
		t.Errorf("the text is %q", m.Text)
	}
	if document, _ := ir.Encode(m); !strings.Contains(string(document), `"allowed_mentions":{"parse":[]}`) {
		t.Errorf("Discord may call people for %s", document)
	}
}

func TestTheLongestTextFitsDiscordAndKeepsTheLastWords(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	m := ofAlert(engine.Alert{
		Kind: engine.AlertInterrupted, Step: long, Cause: "driver_lost", Detail: long + "the cause",
		Run: view.Run{Ref: long, Next: []view.Advice{{Commands: []string{long}}}},
	})
	if n := utf8.RuneCountInString(m.Text); n > 2000 || !strings.Contains(m.Text, "the cause") || utf8.RuneCountInString(m.Detail) != maxDetail {
		t.Errorf("the text has %d characters, and the detail %d: %s", n, utf8.RuneCountInString(m.Detail), m.Text)
	}
}
