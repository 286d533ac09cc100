package secret

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhatAVariableLosesInResultsAndInLogs(t *testing.T) {
	const same = ""
	for _, c := range []struct{ name, value, result, log string }{
		{"APP_ENV", "production", same, same},
		{"GIT_SHA", strings.Repeat("3f", 20), same, same},
		{"MAX_TOKENS", "1000000", same, same},
		{"SORT_KEY", "created_at", same, same},
		{"SSH_KEY", "~/.ssh/id_ed25519", same, same},
		{"PWD", "some-where", same, same},
		{"REMOTE", "ssh://git@example.com/a.git", same, same},
		{"PACKAGE", "https://example.com:8443/npm/left-pad@1.3.0", same, same},
		{"PACKAGE", "http://[::1]:8443/npm/left-pad@1.3.0", same, same},
		{"DB", "mongodb://app:ab/cd+ef12@db/shop", "mongodb://app:" + Mask + "@db/shop", "mongodb://app:" + Mask + "@db/shop"},
		{"POSTGRES_PASSWORD", "postgres", same, Mask},
		{"PGPASSWORD", "hunter22", Mask, Mask},
		{"VAULT_SECRET_ID", "made-up-1", Mask, Mask},
		{"DB", "postgres://app:postgres@db/shop", Mask, Mask},
		{"DB", "redis://:made-up-1@cache", "redis://:" + Mask + "@cache", "redis://:" + Mask + "@cache"},
		{"DB", "Server=db;Password=made-up-1;", "Server=db;Password=" + Mask + ";", "Server=db;Password=" + Mask + ";"},
	} {
		set := Set{}.WithVariable(c.name, c.value)
		for want, got := range map[*string]string{&c.result: set.Certain().Scrub(c.value), &c.log: set.ScrubDiagnostic(c.value)} {
			if got != *want && (*want != same || got != c.value) {
				t.Errorf("%s=%s gave %q, want %q", c.name, c.value, got, *want)
			}
		}
	}
}

func TestASecretIsFoundInAURLAndInBase64(t *testing.T) {
	value := strings.Repeat("pa ss/w0rd&", 9)
	set := Set{}.With("A", value)
	if got := set.Scrub("?key=" + url.QueryEscape(value)); got != "?key="+Mask {
		t.Errorf("a query became %s", got)
	}
	for _, before := range []string{"", "a", "a:"} {
		got := set.Scrub(base64.StdEncoding.EncodeToString([]byte(before + value + "\n")))
		if len(got) > len(Mask)+8 {
			t.Errorf("after %q there is left %s", before, got)
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	for _, width := range []int{64, 76} {
		var wrapped string
		for at := 0; at < len(encoded); at += width {
			wrapped += encoded[at:min(at+width, len(encoded))] + "\n"
		}
		if got := set.Scrub(wrapped); got != Mask+"\n" {
			t.Errorf("in lines of %d there is left %s", width, got)
		}
	}
}

func TestASecretIsFoundAsBashQuotesIt(t *testing.T) {
	set := Set{}.With("A", `p@ss w'rd$x!`)
	for _, text := range []string{`p@ss w'\''rd$x!`, `p@ss\ w\'rd\$x\!`, `p@ss w'rd\$x!`} {
		if got := set.Scrub(text); got != Mask {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestEventsLetThroughAtMostTheStartOfASplitSecret(t *testing.T) {
	const value = "0123456789#$%&"
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		events := Set{}.With("A", value).Events(&out)
		for text := "say " + value + " now"; text != ""; {
			n := rapid.IntRange(1, len(text)).Draw(t, "piece")
			_, _ = events.Write([]byte(`{"type":"delta","text":"` + text[:n] + `"}` + "\n"))
			text = text[n:]
		}
		events.Flush()
		said := strings.NewReplacer(`{"type":"delta","text":"`, "", `"}`+"\n", "", Mask, "").Replace(out.String())
		if !slices.Contains([]string{"say  now", "say 0 now", "say 01 now", "say 012 now"}, said) {
			t.Fatalf("the events became:\n%s", out.String())
		}
	})
}
