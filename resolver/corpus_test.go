package resolver_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver"
	"akm/test/e2e"
)

func TestEveryNativeFileOfTheCorpusResolvesOrIsATemplate(t *testing.T) {
	corpus := e2e.CorpusPath(t, ".")
	w := world{t, t.TempDir()}.with("config.json", `{"execution": {"allowedTools": ["*"]}, "defaults": {"engine": "claude"},
		"engines": {"fixture-agent": {"kind": "agent", "platform": "claude"}}}`)
	r := w.load("")
	resolved, refused := 0, 0
	w.must(filepath.WalkDir(corpus, func(path string, _ fs.DirEntry, err error) error {
		name := strings.NewReplacer("dot-claude", ".claude", "dot-opencode", ".opencode").Replace(path)
		_, inside, _ := strings.Cut(name, "/.claude/")
		if inside == "" {
			_, inside, _ = strings.Cut(name, "/.opencode/")
		}
		if err != nil || !strings.Contains(inside, "/") || filepath.Ext(path) != ".md" {
			return err
		}
		text, err := os.ReadFile(path)
		w.must(err)
		name = strings.TrimPrefix(name, corpus+"/")
		w.with(name, string(text))

		call := resolver.Call{Work: resolver.Command{Ref: name, Arguments: new("x")}, Dir: w.dir}
		if strings.HasPrefix(inside, "agent") {
			call.Work, call.Current = resolver.Prose{Text: "Hello."}, assets.Settings{Agent: given(name)}
		}
		resolution, err := r.Resolve(call)
		if err == nil {
			resolved++
			if sent := resolution.Request.Persona + resolution.Request.Prompt; strings.HasPrefix(strings.TrimSpace(sent), "---") {
				t.Errorf("%s: frontmatter would be sent", name)
			}
			return nil
		}
		refused++
		coded, _ := errors.AsType[*diag.Error](err)
		if coded == nil || len(coded.Diagnostics) == 0 {
			t.Errorf("%s: %v", name, err)
			return nil
		}
		for _, d := range coded.Diagnostics {
			if d.Code != "unsupported-template" {
				t.Errorf("%s", d)
				continue
			}
			t.Logf("%s:%d: %.50s", name, d.Line, string([]rune(strings.Split(string(text), "\n")[d.Line-1])[d.Column-1:]))
		}
		return nil
	}))
	t.Logf("%d resolved, %d refused", resolved, refused)
	if resolved <= refused {
		t.Errorf("only %d files resolved", resolved)
	}
}
