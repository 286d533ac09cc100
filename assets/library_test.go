package assets_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
)

const (
	markdownWorkflow = "---\ntype: workflow\nsteps: [{id: a}]\n---\n## a\nGo.\n"
	yamlWorkflow     = "on: workflow_dispatch\njobs: {}\n"
	task             = "version: 4\nrun: date\n"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// tree writes files under a new directory. A text of "-> x" makes a symlink.
func tree(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	must(tb, err)
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(tb, os.Symlink(target, path))
		} else {
			must(tb, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

// library registers directories under dir as bundles of the same names.
func library(tb testing.TB, dir string, names ...string) *assets.Library {
	tb.Helper()
	l := &assets.Library{}
	for _, name := range names {
		b, err := assets.OpenBundle(name, filepath.Join(dir, name), "")
		must(tb, err)
		l.Bundles = append(l.Bundles, b)
	}
	return l
}

func outcome(a assets.Asset, err error) string {
	if err != nil {
		return string(diag.CodeOf(err))
	}
	return a.Ref() + " " + a.File
}

func TestAdaptersAreDetected(t *testing.T) {
	dir := tree(t, map[string]string{
		"a/CLAUDE.md": "", "a/AGENTS.md": "", "a/agents/x.md": "", ".claude/commands/x.md": "", ".opencode/x": "",
		"b/opencode.jsonc": "", "c/AGENTS.md": "", "c/command/x.md": "", "d/env/x.env": "", "d/README.md": "",
		"e/x.md": markdownWorkflow, "f/x.yml": task, "g/CLAUDE.md": "", "g/compose.yml": "services: {}",
	})
	for name, want := range map[string]assets.Adapter{
		"a": "claude", ".claude": "claude", ".opencode": "opencode", "b": "opencode", "c": "opencode",
		"d": "dotenv", "e": "akm-workflow", "f": "akm-task", "g": assets.AKM,
	} {
		if got := library(t, dir, name).Bundles[0].Adapter(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestRefsFindTheirFiles(t *testing.T) {
	dir := tree(t, map[string]string{
		"one/commands/git/tidy.md": "", "one/command/old.md": "", "one/commands/Index.md": "", "one/commands/cafe\u0301.md": "",
		"one/workflows/both.md": "", "one/workflows/both.yml": "", "one/tasks/nightly.yml": yamlWorkflow, "one/tasks/backup.yml": task,
		"one/env/.env": "", "one/scripts/a.py": "", "one/commands/dir.md/x": "",
		"one/commands/in.md": "-> git/tidy.md", "one/commands/out.md": "-> ../../two/commands/only.md", "one/agents": "-> ../two/commands",
		"two/commands/git/tidy.md": "", "two/commands/only.md": "", "two/flat.md": markdownWorkflow, "two/README.md": "",
	})
	l := library(t, dir, "one", "two")
	for _, c := range []struct {
		kind      assets.Kind
		ref, want string
	}{
		{assets.Commands, "commands/git/tidy", "one//commands/git/tidy commands/git/tidy.md"},
		{assets.Commands, `two//commands\git\tidy#top`, "two//commands/git/tidy commands/git/tidy.md"},
		{assets.Commands, "only", "two//commands/only commands/only.md"},
		{assets.Commands, "commands/old", "one//command/old command/old.md"},
		{assets.Commands, "commands/caf\u00e9", "one//commands/caf\u00e9 commands/cafe\u0301.md"},
		{assets.Commands, "commands/in", "one//commands/in commands/in.md"},
		{assets.Workflows, "workflows/nightly", "one//workflows/nightly tasks/nightly.yml"},
		{assets.Workflows, "flat", "two//flat flat.md"},
		{assets.Tasks, "backup", "one//tasks/backup tasks/backup.yml"},
		{assets.Env, "env/default", "one//env/default env/.env"},
		{assets.Scripts, "scripts/a.py", "one//scripts/a.py scripts/a.py"},
		{assets.Commands, "commands/Index", "ASSET_NOT_FOUND"},
		{assets.Commands, "commands/dir", "ASSET_NOT_FOUND"},
		{assets.Commands, "three//commands/only", "ASSET_NOT_FOUND"},
		{assets.Workflows, "workflows/backup", "ASSET_NOT_FOUND"},
		{assets.Workflows, "README", "ASSET_NOT_FOUND"},
		{assets.Workflows, "workflows/both", "INVALID_FLAG_VALUE"},
		{assets.Commands, "agents/only", "INVALID_FLAG_VALUE"},
		{assets.Commands, "commands/out", "PATH_ESCAPE_VIOLATION"},
		{assets.Agents, "agents/only", "PATH_ESCAPE_VIOLATION"},
		{assets.Commands, "commands/../../two/commands/only", "PATH_ESCAPE_VIOLATION"},
	} {
		if got := outcome(l.Find(c.kind, c.ref, assets.Scope{})); got != c.want {
			t.Errorf("%s: got %s, want %s", c.ref, got, c.want)
		}
	}
	if got := outcome(l.Find(assets.Commands, "only", assets.Scope{Home: l.Bundles[0], Confined: true})); got != "ASSET_NOT_FOUND" {
		t.Errorf("a confined ref found %s", got)
	}
}

func TestAPathNeedsNoRegisteredBundle(t *testing.T) {
	dir := tree(t, map[string]string{
		"a/.claude/commands/workflows/x.md": "", "b/.claude/commands/workflows/x.md": "", "agent/work/loose.md": "",
		"known/tasks/n.yml": yamlWorkflow, "known/commands/out.md": "-> ../../agent/work/loose.md",
	})
	l := library(t, dir, "known")
	locate := func(kind assets.Kind, path string) assets.Asset {
		a, err := l.Locate(kind, path, dir)
		must(t, err)
		return a
	}
	a, b := locate(assets.Commands, "a/.claude/commands/workflows/x.md"), locate(assets.Commands, dir+"/b/.claude/commands/workflows/x.md")
	if a.ID != "commands/workflows/x" || b.ID != a.ID || a.Ref() == b.Ref() || a.Bundle.Adapter() != "claude" {
		t.Errorf("two directories gave %s and %s", a.Ref(), b.Ref())
	}
	if _, err := assets.ParseCanonicalRef(a.Ref()); err != nil {
		t.Error(err)
	}
	if loose := locate(assets.Commands, "agent/work/loose.md"); loose.Bundle.Root != dir+"/agent/work" {
		t.Errorf("a loose file's bundle is %s", loose.Bundle.Root)
	}
	if ref := locate(assets.Workflows, "./known/tasks/n.yml").Ref(); ref != "known//workflows/n" {
		t.Errorf("a registered file is %s", ref)
	}
	_, err := l.Locate(assets.Commands, "commands/workflows/x", dir+"/a")
	if missing, _ := errors.AsType[*diag.Error](err); missing == nil || !strings.HasSuffix(missing.Hint, " ./.claude/commands/workflows/x.md") {
		t.Errorf("a ref to an unregistered file gave %#v", err)
	}
	for path, want := range map[string]string{"no.md": "FILE_NOT_FOUND", "./known": "INVALID_FLAG_VALUE", "known/commands/out.md": "known//commands/out commands/out.md"} {
		if got := outcome(l.Locate(assets.Commands, path, dir)); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestListingReportsBadFilesAndGoesOn(t *testing.T) {
	dir := tree(t, map[string]string{
		"b/commands/a.md": "", "b/commands/sub/z.md": "", "b/commands/sub/log.md": "", "b/commands/notes.txt": "", "b/command/old.md": "",
		"b/commands/out.md": "-> ../../outside.md", "outside.md": "", "b/commands/sub/loop": "-> ..", "b/commands/gone.md": "-> nowhere",
		"b/tasks/t.yml": task, "b/tasks/w.yml": yamlWorkflow, "b/tasks/u.yaml": task, "b/workflows/w.md": "", "b/flat.md": markdownWorkflow,
	})
	bundle := library(t, dir, "b").Bundles[0]
	for kind, want := range map[assets.Kind]string{
		assets.Commands:  "command/old commands/a commands/sub/z !unreadable !path-escape",
		assets.Tasks:     "tasks/t !task-extension",
		assets.Workflows: "flat workflows/w workflows/w !ambiguous-ref",
	} {
		var got []string
		list, faults := bundle.List(kind)
		for _, a := range list {
			got = append(got, a.ID)
		}
		for _, d := range faults {
			got = append(got, "!"+d.Code)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", kind, got, want)
		}
	}
}

func TestLineEndingsAndAMarkDoNotHideFrontmatter(t *testing.T) {
	const clean = "---\ntools: Read\n---\nYou proofread."
	files := map[string]string{
		"lf": clean, "crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "bom": "\uFEFF" + clean, "blank": "\n \n" + clean,
		"dashes": "--- \ntools: Read\n--------\nYou proofread.",
	}
	for name, text := range files {
		for _, root := range []string{".claude", "akm"} {
			dir := tree(t, map[string]string{root + "/agents/x.md": text})
			asset, err := new(assets.Library).Locate(assets.Agents, root+"/agents/x.md", dir)
			must(t, err)
			p, err := assets.ReadPrompt(asset)
			must(t, err)
			tools, _ := p.Settings.Tools.Value.Get()
			if p.Body.Text != "You proofread." || !reflect.DeepEqual(tools.Allow, []string{"Read"}) || p.Source.Hash != ir.Hash([]byte(text)) {
				t.Errorf("%s in %s: %+v", name, root, p)
			}
		}
	}
}

func TestFilesThatCannotBeFrozenAreRefused(t *testing.T) {
	dir := tree(t, map[string]string{
		"b/scripts/latin.sh": "echo ok\necho \xe9", "b/scripts/x.exe": "", "b/scripts/dos.sh": "set -e\r\n",
		"b/scripts/big.sh": strings.Repeat("#", 16<<20+1), "b/scripts/ok.GO": "package main",
	})
	must(t, syscall.Mkfifo(dir+"/b/scripts/pipe.sh", 0o644))
	read := func(name string) (*assets.Script, error) {
		asset, err := library(t, dir, "b").Find(assets.Scripts, name, assets.Scope{})
		must(t, err)
		return assets.ReadScript(asset)
	}
	for name, want := range map[string]string{
		"latin.sh": "latin.sh:2:1: the file is not UTF-8", "x.exe": "unsupported-script", "dos.sh": "CRLF", "big.sh": "16 MiB", "pipe.sh": "not-a-file",
	} {
		if _, err := read(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
	script, err := read("ok.GO")
	must(t, err)
	if want := (ir.Exec{Argv: []string{"go", "run"}, Script: &ir.Script{Name: "ok.GO", Text: "package main"}}); !reflect.DeepEqual(script.Exec, want) {
		t.Errorf("got %+v", script.Exec)
	}
}

func TestMalformedRefsAreRefused(t *testing.T) {
	for _, text := range []string{"", "b//", "//x", "a.b//x", "a b//x", "/x", `C:\x`, "a/./b", "a/", "a\x00", "b//x//y", "#top"} {
		if ref, err := assets.ParseRef(text); err == nil {
			t.Errorf("%q was read as %+v", text, ref)
		}
	}
	for _, text := range []string{`commands\x`, "commands/x#top", "commands/x#", "commands/a b", "commands/cafe\u0301"} {
		if _, err := assets.ParseCanonicalRef(text); err == nil {
			t.Errorf("%q passed as canonical", text)
		}
	}
}

func FuzzRef(f *testing.F) {
	for _, seed := range []string{"b//commands/x#top", `commands\..\x`, "e\u0301//e\u0301", "///"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := assets.ParseRef(text)
		if err != nil {
			return
		}
		if !filepath.IsLocal(ref.ID) || filepath.Clean(ref.ID) != ref.ID {
			t.Errorf("the id %q is not a plain path inside a bundle", ref.ID)
		}
		if again, err := assets.ParseRef(ref.String()); err != nil || again != ref {
			t.Errorf("%+v came back as %s", ref, fmt.Sprint(again, err))
		}
	})
}
