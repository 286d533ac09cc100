package harnesstest

import (
	"strings"
	"testing"

	"akm/test/e2e"
)

// Each stand-in reads its input as the program's documentation says, and leaves
// the model and the prompt in files of those names. With FAIL set it reports a
// rejected key as the program does: in its output, and with exit status 0.
const (
	aiderStandIn = `#!/bin/sh
while [ $# -gt 0 ]; do
	case "$1" in
	--model) model=$2; printf %s "$2" >model ;;
	--message-file) cp "$2" prompt ;;
	esac
	shift
done
printf 'Aider v0.86.3\nModel: %s with whole edit format\nGit repo: none\n\n' "$model"
[ -z "$FAIL" ] || { echo 'litellm.AuthenticationError: OpenAIException - Go away'; exit 0; }
printf 'Two\nlines.\n\nTokens: 120.5k sent, 20 received.\n'
`
	amazonQStandIn = `#!/bin/sh
[ "$1 $2" = "chat --no-interactive" ] || exit 2
while [ $# -gt 0 ]; do
	[ "$1" != --model ] || printf %s "$2" >model
	shift
done
cat >prompt
[ -z "$FAIL" ] || { printf 'Amazon Q is having trouble responding right now:\n  0: Unauthorized\n' >&2; exit 0; }
printf '\033[38;5;10m> \033[0mTwo\nlines.\033[0m\n'
`
	openHandsStandIn = `#!/bin/sh
while [ $# -gt 0 ]; do
	case "$1" in
	--override-with-envs) printf %s "$LLM_MODEL" >model ;;
	--task=*) printf %s "${1#--task=}" >prompt ;;
	--file) cp "$2" prompt ;;
	esac
	shift
done
echo 'Agent is working'
[ -z "$FAIL" ] || { echo '{"kind":"ConversationErrorEvent","code":"LLMAuthenticationError","detail":"Go away"}'; exit 0; }
printf '%s\n' '{"kind":"ActionEvent","source":"agent","action":{"kind":"FinishAction","message":"Two\nlines."}}' 'Conversation ID: 1'
`
)

func forEachStandIn(t *testing.T, test func(t *testing.T, s *e2e.Sandbox, c command)) {
	t.Parallel()
	for _, p := range []struct{ platform, binary, script string }{
		{"aider", "aider", aiderStandIn}, {"amazonq", "q", amazonQStandIn}, {"openhands", "openhands", openHandsStandIn},
	} {
		t.Run(p.platform, func(t *testing.T) {
			t.Parallel()
			s := e2e.New(t)
			s.Program(p.binary, p.script)
			test(t, s, command{platform: p.platform, model: "acme/m1", prompt: "Go."})
		})
	}
}

func TestStandInsGetTheModelThePersonaBlockAndTheWholePrompt(t *testing.T) {
	forEachStandIn(t, func(t *testing.T, s *e2e.Sandbox, c command) {
		c.persona, c.tools = "Be terse.", `["Read"]`
		for _, c.prompt = range []string{"- \"Review\" $(this)", strings.Repeat("0123456789\n", 100_000)} {
			got := c.run(t, s)
			got.wantText(t, "Two\nlines.")
			if want := "<AKM_PERSONA>\nBe terse.\n</AKM_PERSONA>\n\n" + c.prompt; s.Read("prompt") != want || s.Read("model") != c.model {
				t.Errorf("the model is %q, and the prompt has %d bytes: %.80q", s.Read("model"), len(s.Read("prompt")), s.Read("prompt"))
			}
			if !got.noticed("persona") || !got.noticed("tools") {
				t.Errorf("notices: %v", got.Notices)
			}
			if c.platform == "aider" {
				got.wantUsage(t, 120_500, 20)
			}
		}
	})
}

func TestStandInsThatExitZeroOnAnErrorFail(t *testing.T) {
	forEachStandIn(t, func(t *testing.T, s *e2e.Sandbox, c command) {
		s.Setenv("FAIL", "1")
		c.run(t, s).wantFailure(t, "auth_failed")
	})
}

func TestMissingProgramIsNamedWithThePathSearched(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Setenv("PATH", s.Bin)
	got := command{platform: "amazonq", model: "m1", prompt: "Go."}.run(t, s)
	got.wantFailure(t, "spawn_failed")
	if !strings.Contains(got.Error, `"q"`) || !strings.Contains(got.Error, s.Bin) {
		t.Errorf("the error is %q", got.Error)
	}
}
