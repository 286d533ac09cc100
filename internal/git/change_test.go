package git

import (
	"bytes"
	"os"
	"testing"
)

func TestPatchAppliesWhateverTheSettings(t *testing.T) {
	p := repository(t, everyKindStart)
	// Git apply refuses to put a symlink where it has just removed a directory.
	change := p.change("HEAD", everyKind+"\nrm linked")
	p.sh(`git config diff.noprefix true; git config diff.external false; git config color.ui always; git config diff.context 0
git config diff.odd.textconv false; echo '* diff=odd' >.git/info/attributes`)
	var patch bytes.Buffer
	check(t, Patch(t.Context(), &patch, p.Dir, change))
	check(t, os.WriteFile(p.Dir+"/.git/patch", patch.Bytes(), 0o600))
	p.sh("git apply .git/patch")
	p.expectAt(change.To)
}

func TestStat(t *testing.T) {
	p := repository(t, "seq 50 >old; seq 3 >f")
	stats, err := Stat(t.Context(), p.Dir, p.change("HEAD", `mv old new; seq 2 5 >f; printf '\0' >"$(printf 'b\tin')"`))
	check(t, err)
	equal(t, stats, []FileStat{{Path: "b\tin", Binary: true}, {Path: "f", Added: 2, Deleted: 1}, {Path: "new", OldPath: "old"}})
	stats, err = Stat(t.Context(), p.Dir, Change{To: "HEAD"})
	check(t, err)
	equal(t, stats, []FileStat{{Path: "f", Added: 3}, {Path: "old", Added: 50}})
}

func TestCoalesce(t *testing.T) {
	p := repository(t, "echo 1 >f")
	p.sh("git tag a; git commit -q --allow-empty -m same; git tag same; for t in b c d; do echo $t >f; git commit -qam $t; git tag $t; done")
	got, err := Coalesce(t.Context(), p.Dir, []Change{{"", "a"}, {"d", "d"}, {"same", "b"}, {"c", "d"}, {"d", "c"}, {"d", "a"}})
	check(t, err)
	equal(t, got, []Change{{"", "b"}, {"d", "a"}})
}
