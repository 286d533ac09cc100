package e2e_test

import "testing"

func TestAFlagThatIsBothAkmsAndAParamIsNotGuessed(t *testing.T) {
	b := newBench(t)
	b.workflow("params: {output: {default: staging}, timeout: {default: 1h}, from: {default: x}}", "show, "+showsParams)
	for _, flags := range [][]string{{"--output", "prod"}, {"--timeout=5m"}, {"--timeout=5m", "--detach"}} {
		b.wantIn(b.Run(append([]string{"workflow", "run", "flow.md"}, flags...)...).WantExit(2).Stderr, "--param ", "before")
	}
	if b.Exists("~/seen") || b.Exists("prod") {
		t.Error("a refused command did something")
	}
	b.wantSeen(b.OK("workflow", "run", "--timeout=5m", "flow.md", "--from", "y"), `{"from":"y","output":"staging","timeout":"1h"}`)
	id := b.wantSeen(b.OK("workflow", "run", "flow.md", "--timeout=5m", "--param", "timeout=2h"), `{"from":"x","output":"staging","timeout":"2h"}`).Get("run.id")
	b.wantIn(b.Run("workflow", "fork", id, "--from", "show").WantExit(2).Stderr, "--param from=")
	b.wantSeen(b.OK("workflow", "fork", "--from", "show", id), `{"from":"x","output":"staging","timeout":"2h"}`)
}
