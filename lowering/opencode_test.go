package lowering_test

import (
	"slices"
	"strings"
	"testing"

	"akm/ir"
	"akm/lowering"
)

const openCode2 = "opencode v2.2.5\n"

func TestOpenCodeIsCalledAsItsVersionExpects(t *testing.T) {
	r := request("opencode")
	r.Model, r.Inference = "acme/m1", map[string]ir.JSON{"effort": ir.JSON(`"high"`), "temperature": ir.JSON("0.5")}
	for version, want := range map[string]string{
		"1.19.5\n": "--dir /project --variant high --model acme/m1",
		openCode2:  "--standalone --model acme/m1#high",
	} {
		at := place
		at.Version = version
		inv, _, err := lowering.Lower(r, at)
		if err != nil || !strings.Contains(strings.Join(inv.Process.Argv, " "), "--title akm "+want) {
			t.Errorf("%s gave %+v, %v", version, inv.Process, err)
		}
		dropped := slices.ContainsFunc(lowering.VersionNotices(r, at), func(n ir.Notice) bool { return n.Field == "inference.temperature" })
		if dropped != (version == openCode2) {
			t.Errorf("%s has a notice of the temperature: %t", version, dropped)
		}
	}
}

func TestOpenCodeRunIsJudgedByItsEvents(t *testing.T) {
	const start = `{"type":"step_start"}` + "\n"
	text := func(text string) string { return `{"type":"text","part":{"text":"` + text + `"}}` + "\n" }
	finish := func(reason string) string { return `{"type":"step_finish","part":{"reason":"` + reason + `"}}` + "\n" }
	tool := func(err string) string {
		return `{"type":"tool_use","part":{"tool":"write","state":{"error":"` + err + `"}}}` + "\n" + finish("tool-calls")
	}
	for _, c := range []struct{ name, stdout, want string }{
		{"the last step has no text", start + text("The answer.") + tool("") + start + finish("stop"), `"The answer."`},
		{"a reply goes on after its limit", start + text("One, ") + finish("length") + start + text("two.") + finish("stop"), `"One, two."`},
		{"a reply breaks off", start + text("Half") + finish("error"), `spawn_failed "Half"`},
		{"nothing is said or done", start + finish("stop"), `parse_error ""`},
		{"an error comes before its step", `{"type":"error","error":{"type":"provider.auth","message":"No","status":401}}` + "\n" + start, `auth_failed ""`},
		{"a tool meets a rate limit", start + tool("429 rate limit") + start + text("Done.") + finish("stop"), `"Done."`},
		{"a stack trace names one", `{"type":"error","error":{"type":"unknown","message":"TypeError\n at rateLimit.js"}}`, `spawn_failed ""`},
		{"a tool is refused", start + tool("This non-interactive run cannot ask the user for permission") + start + text("Done.") + finish("stop"), `permission_denied "Done."`},
	} {
		if got := summary(t, parse("opencode", c.stdout, "", 0)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestOpenCodeRefusalComesWithTheLineToAdd(t *testing.T) {
	for _, c := range []struct {
		refused string
		tools   *ir.Tools
		want    string
	}{
		{"shell\nedit\nshell", nil, "tools: [Read, Grep, Glob, Bash, Edit, Write]"},
		{"external_directory", nil, "tools: [Read, Grep, Glob, external_directory]"},
		{"edit", &ir.Tools{Deny: []string{"Bash"}}, "tools: [Read, Grep, Glob, Edit, Write]"},
		{"edit", &ir.Tools{Allow: []string{"Read"}}, ""},
	} {
		r := request("opencode-sdk")
		r.Tools = c.tools
		got := lowering.Parse(r, lowering.Capture{
			Stdout: []byte(captured(t, "opencode-sdk/success.json")), Files: map[string][]byte{lowering.SessionRefusals: []byte(c.refused)},
		})
		warned := got.Failure == "" && len(got.Notices) == 1 && strings.Contains(got.Notices[0].Message, "Edit")
		failed := got.Failure == ir.ReasonPermissionDenied && strings.Contains(got.Detail, c.want)
		if got.Text == "" || warned != (c.want == "") || failed == warned {
			t.Errorf("%q under %v gave %+v", c.refused, c.tools, got)
		}
	}
}
