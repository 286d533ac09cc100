package e2e_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

const version2Task = "version: 2\nschedule: \"@daily\"\ncommand: /usr/bin/touch ran\n"

// filesUnder maps the path of every file under dir to its text.
func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestMigrationParityOfPreviewAndApplyInEveryBundle(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	const blocked = "version: 2\nschedule: \"@daily\"\ncommand: [a, b]\n"
	s.Write("~/akm/tasks/blocked.yml", blocked)
	s.Write("~/akm/tasks/off.yml", version2Task+"enabled: false\n")
	s.Write("~/second/tasks/on.yml", version2Task)
	s.Write("~/flat/flat.yml", version2Task)
	s.OK("bundle", "add", s.Path("~/second"))
	s.OK("bundle", "add", s.Path("~/flat"))
	s.Run("task", "run", "on").WantError(diag.TaskVersionUnsupported)

	before := filesUnder(t, s.Home)
	preview := s.Run("migrate", "status").WantExit(1).Want("status", "blocked").Want("taskFiles.changed", "3").
		Want("enables", `["second//tasks/on","flat//flat"]`)
	s.Run("migrate", "apply", "--dry-run").WantExit(1).Want(".", preview.Get("."))
	if !maps.Equal(filesUnder(t, s.Home), before) {
		t.Error("a preview wrote")
	}
	applied := s.Run("migrate", "apply").WantExit(1).Want("taskFiles", preview.Get("taskFiles")).Want("applied", "3")
	if s.Read("~/akm/tasks/blocked.yml") != blocked || s.Read(applied.Get("backupPath")+"/second/tasks/on.yml") != version2Task {
		t.Error("the blocked file changed, or a backup is wrong")
	}
	s.OK("config", "get", "scheduler.enabled").Want(".", preview.Get("enables"))
	s.OK("task", "explain", "flat//flat").Want("schedule.0.enabled", "true")
	s.OK("task", "run", "on")
	if !s.Exists("~/second/ran") {
		t.Error("the migrated task did not run its command")
	}
}

func TestMigrationTakesAFileOutsideAnyBundleByItsPath(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write("loose.yml", version2Task)
	s.OK("migrate", "status", "./loose.yml").Want("status", "ready")
	s.OK("migrate", "apply", "./loose.yml").Want("status", "current").Want("applied", "1").Want("enables", "[]")
	s.OK("task", "validate", "./loose.yml")
}

func TestMigrationParityAfterAKill(t *testing.T) {
	t.Parallel()
	const count = 300
	name := func(i int) string { return fmt.Sprintf("tasks/t%03d.yml", i) }
	old := func(i int) string { return fmt.Sprintf("%sname: task %d\n", version2Task, i) }
	// On a loaded machine a migration can end before the signal arrives.
	for range 20 {
		s := e2e.New(t)
		for i := range count {
			s.Write("~/akm/"+name(i), old(i))
		}
		var preview struct {
			TaskFiles struct{ Files []struct{ After string } }
		}
		s.OK("migrate", "status", "--detail", "full").Decode(&preview)
		migration := s.Start("migrate", "apply")
		s.WaitFor("the first conversion", func() bool { return s.Read("~/akm/"+name(0)) != old(0) })
		migration.Signal(syscall.SIGKILL)
		if migration.Wait(); s.Read("~/akm/"+name(count-1)) != old(count-1) {
			continue
		}
		s.OK("config", "get", "scheduler.enabled").Want("#", fmt.Sprint(count))
		backups, _ := filepath.Glob(s.Path(e2e.DataDir + "/backups/tasks/*"))
		for i, f := range preview.TaskFiles.Files {
			if text := s.Read("~/akm/" + name(i)); text != old(i) && (text != f.After || s.Read(backups[0]+"/stash/"+name(i)) != old(i)) {
				t.Errorf("%s is neither old, nor new with a backup:\n%s", name(i), text)
			}
		}
		s.OK("migrate", "apply").Want("status", "current")
		for i, f := range preview.TaskFiles.Files {
			if s.Read("~/akm/"+name(i)) != f.After {
				t.Errorf("%s is not as previewed", name(i))
			}
		}
		return
	}
	t.Fatal("no kill came in mid-migration")
}

func TestMigrationParityOnTheCorpus(t *testing.T) {
	t.Parallel()
	corpus, s := e2e.CorpusPath(t, "."), e2e.New(t)
	blocked := map[string]string{
		"argv-array-v2.yml": "argv-array", "manual-failure.yml": "argv-array", "manual-success.yml": "argv-array", "two-targets.yml": "invalid-v2-task",
		"nightly-improve-cycle.yml": "unsupported-task-version", "evolve-assets.yml": "unsupported-task-version", "execution-controls.yml": "invalid-v4-task",
	}
	count := 0
	for path, text := range filesUnder(t, corpus) {
		if strings.HasSuffix(path, ".yml") && strings.Contains(path, "/tasks/") {
			s.Write("~/akm/tasks/"+filepath.Base(path), text)
			count++
		}
	}
	var report struct {
		TaskFiles struct {
			Files []struct{ FilePath, Status, Reason, Detail string }
		}
	}
	s.Run("migrate", "apply", "--detail", "full").WantExit(1).Want("taskFiles.files.#", fmt.Sprint(count)).Decode(&report)
	statuses := map[string]int{}
	for _, f := range report.TaskFiles.Files {
		statuses[f.Status]++
		if want := blocked[filepath.Base(f.FilePath)]; !strings.HasPrefix(f.Reason, want) || (want != "") != (f.Status == "blocked") {
			t.Errorf("%+v", f)
		} else if want == "" {
			s.OK("task", "validate", f.FilePath).Want("sourceVersion", "4")
		}
	}
	t.Log(statuses)
	s.Run("migrate", "status").Want("taskFiles.changed", "0").Want("taskFiles.blocked", fmt.Sprint(len(blocked)))
}
