package resolver_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"akm/resolver"
	"akm/test/e2e"
)

func corpusFiles(t *testing.T, patterns ...string) (root string, files []string) {
	t.Helper()
	root = e2e.CorpusPath(t, ".")
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		files = append(files, found...)
	}
	return root, files
}

func TestEveryAKMWorkflowInTheCorpusFreezesOrIsRefusedForAListedReason(t *testing.T) {
	root, files := corpusFiles(t, "akm-stash/workflows/*", "akm-*/*/workflows/*.md", "akm-later/*/*/workflows/*", "akm-later/*/workflows/current/*")
	refused := map[string][]string{
		"akm-stash/workflows/evolve-assets.md": {"11 legacy-workflow-format"},
	}
	w := newWorkspace(t, map[string]string{"config.json": `{
		"bundles": {"team": {"path": ` + strconv.Quote(filepath.Join(root, "akm-later/reference-compat/team")) + `}},
		"defaults": {"engine": "reviewer"}, "workflow": {"judgeEngine": "reviewer"},
		"engines": {"reviewer": {"kind": "agent", "platform": "claude"}, "fixture-agent": {"kind": "agent", "platform": "opencode"}}}`})
	for _, file := range files {
		name := strings.TrimPrefix(file, root+"/")
		plan, err := w.tryFreeze(file, resolver.WorkflowOptions{})
		if !slices.Equal(faultCodes(err), refused[name]) || (plan == nil) != (refused[name] != nil) {
			t.Errorf("%s: got %v, want %q", name, err, refused[name])
		}
	}
	t.Logf("%d workflows: %d froze, %d were refused", len(files), len(files)-len(refused), len(refused))
}

// unsupportedLine finds by text alone what the parser must name in a GitHub file.
var unsupportedLine = regexp.MustCompile(`^[^#]*(\b(push|pull_request)\b:?$|runs-on: (ubuntu|\$)|uses: \S+@|` +
	`\bpermissions:|cron: \$|working-directory: /|needs: first)`)

func TestEveryUnsupportedLineOfTheGitHubCorpusIsNamed(t *testing.T) {
	_, files := corpusFiles(t, "*/dot-github/workflows/*")
	named := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		want, got := map[int]bool{}, map[int]bool{}
		for i, line := range strings.Split(string(text), "\n") {
			if unsupportedLine.MatchString(line) {
				want[i+1] = true
			}
		}
		_, refusal := newWorkspace(t, nil).tryFreeze(file, resolver.WorkflowOptions{})
		for _, fault := range faultCodes(refusal) {
			line, _ := strconv.Atoi(strings.Fields(fault)[0])
			got[line] = true
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: want lines %v, got\n%v", file, slices.Sorted(maps.Keys(want)), refusal)
		}
		named += len(got)
	}
	t.Logf("%d files, %d lines named", len(files), named)
}
