package secret

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func streamed(t *rapid.T, set Set, text string) string {
	var out strings.Builder
	stream := set.Stream(func(chunk []byte) { out.Write(chunk) })
	for text != "" {
		n := rapid.IntRange(1, min(len(text), 12)).Draw(t, "chunk")
		_, _ = stream.Write([]byte(text[:n]))
		text = text[n:]
	}
	stream.Flush()
	return out.String()
}

func TestChunkingNeverLetsASecretThrough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A tiny alphabet makes secrets overlap, nest and repeat.
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]([ab\n]{0,4}[ab])?`), 1, 3).Draw(t, "secrets")
		text := rapid.StringMatching(`[ab \n]{0,40}`).Draw(t, "text")
		set := Set{}.With("S", secrets...)

		hidden := make([]bool, len(text))
		for _, secret := range secrets {
			secrets = append(secrets, strings.Join(strings.Fields(secret), " ")) // As a shell joins its lines.
		}
		for _, secret := range secrets {
			for at := range text {
				for i := 0; i < len(secret) && strings.HasPrefix(text[at:], secret); i++ {
					hidden[at+i] = true
				}
			}
		}
		var rest []byte
		for at := range text {
			if !hidden[at] {
				rest = append(rest, text[at])
			}
		}
		got := streamed(t, set, text)
		if got != set.Scrub(text) || strings.ReplaceAll(got, Mask, "") != string(rest) {
			t.Fatalf("streamed %q, whole %q, want %q between the masks", got, set.Scrub(text), rest)
		}
	})
}

func TestChunkingDoesNotChangeWhatShapesAreMasked(t *testing.T) {
	pieces := []string{"Bearer ", "sk-", "ta", "0123456789abcdef", " ", "\n", ".", `"`, "é", "hunter2", "db://u:", "%40", "@", "ghp_", "https://hooks.slack.com/services/"}
	set := Set{}.With("S", "hunter2")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 10).Draw(t, "text"), "")
		if got, want := streamed(t, set, text), set.ScrubDiagnostic(text); got != want {
			t.Fatalf("streamed %q, whole %q", got, want)
		}
	})
}

func TestAStreamHoldsBackOnlyWhatMayBecomeASecret(t *testing.T) {
	var out string
	stream := Set{}.With("S", "open sesame").Stream(func(chunk []byte) { out += string(chunk) })
	_, _ = stream.Write([]byte("testing ... open "))
	if out != "testing ... " {
		t.Errorf("emitted %q", out)
	}
}

func TestSecretsAreFoundAsEncodersWriteThem(t *testing.T) {
	set := Set{}.With("S", "é\"a/<b\n")
	for _, form := range []string{`é"a/<b`, `é\"a/<b`, `é\"a/\u003cb`, `\u00e9\"a/<b`, `é\"a\/<b`, `é\\\"a/<b`} {
		if got := set.Scrub("(" + form + ")"); got != "("+Mask+")" {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestScrubbedJSONStaysJSON(t *testing.T) {
	got := Set{}.With("S", "12345678", `a"b`, "null").ScrubJSON([]byte(`{"a\"b":[12345678,1,null,"x 12345678"]}`))
	if want := `{"[REDACTED]":["[REDACTED]",1,null,"x [REDACTED]"]}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestShapesAreMaskedInDiagnosticsOnly(t *testing.T) {
	text := "Bearer abc.def-123 sk-0123456789abcdefgh https://discord.com/api/webhooks/1/x task-0123456789abcdefgh the bearer of it"
	want := "Bearer [REDACTED] [REDACTED] https://discord.com/api/webhooks/[REDACTED] task-0123456789abcdefgh the bearer of it"
	if got := (Set{}).ScrubDiagnostic(text); got != want {
		t.Errorf("got %s", got)
	}
	if got := (Set{}).With("S", "other").Scrub(text); got != text {
		t.Errorf("got %s", got)
	}
}

func TestLooksSecret(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"GITHUB_TOKEN", "12345678", true},
		{"apiKey", "12345678", true},
		{"DB_PASS", "12345678", true},
		{"", "ghp_" + strings.Repeat("a", 36), true},
		{"GITHUB_TOKEN", "short", false},
		{"MAX_TOKENS", "10000000", false},
		{"TOKEN_FILE", "/run/token", false},
		{"sort_key", "created_at", false},
		{"commit", strings.Repeat("3f", 20), false},
	} {
		if got := LooksSecret(c.name, c.value); got != c.want {
			t.Errorf("LooksSecret(%q, %q) = %v", c.name, c.value, got)
		}
	}
}
