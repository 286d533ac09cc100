package execute

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"akm/ir"
)

func environmentOf(t *testing.T, job Job) variables {
	t.Helper()
	job.Request.Exec.Argv = []string{"env"}
	env := variables{}
	for line := range strings.SplitSeq(text(t, run(t, job)), "\n") {
		name, value, _ := strings.Cut(line, "=")
		env[name] = value
	}
	return env
}

// wantVariables takes an empty value to mean unset.
func wantVariables(t *testing.T, got, want variables) {
	t.Helper()
	for name, value := range want {
		if actual, set := got[name]; actual != value || set != (value != "") {
			t.Errorf("%s is %.100q (set: %v), want %.100q", name, actual, set, value)
		}
	}
}

func TestWorkflowStepGetsOnlyWhatIsAllowedOrNamed(t *testing.T) {
	for _, name := range []string{"TZ", "PASSED", "OTHER", "AKM_JOURNAL_URL", "AKM_INPUTS", "PWD"} {
		t.Setenv(name, "host")
	}
	job := shellJob(t, "")
	job.Request.Exec.PassEnv = []string{"PASSED", "UNSET", "AKM_JOURNAL_URL"}
	job.Request.Env = map[string]string{"LITERAL": "$x", "AKM_RUN_ID": "forged"}
	job.Params, job.Item, job.ItemIndex = ir.JSON(`{"a":1}`), ir.JSON(`"item"`), 4
	wantVariables(t, environmentOf(t, job), variables{
		"TZ": "host", "PASSED": "host", "LITERAL": "$x", "PWD": job.Request.Context.Dir, "AKM_ATTEMPT": job.Token,
		"AKM_RUN_ID": "run", "AKM_STEP_ID": "step", "AKM_UNIT_ID": "step:solo", "AKM_IDEMPOTENCY_KEY": "key",
		"AKM_PARAMS": `{"a":1}`, "AKM_ITEM": `"item"`, "AKM_ITEM_INDEX": "4",
		"OTHER": "", "UNSET": "", "AKM_JOURNAL_URL": "", "AKM_INPUTS": "", "AKM_ITEM_FILE": "", "AKM_EVENT_SOURCE": "",
	})

	job.Kind, job.Request.Context.InheritEnv = ir.KindTask, true
	wantVariables(t, environmentOf(t, job), variables{"OTHER": "host", "AKM_EVENT_SOURCE": "task", "AKM_JOURNAL_URL": "", "AKM_INPUTS": ""})
}

func objectOfSize(n int) ir.JSON { return ir.JSON(`{"p":"` + strings.Repeat("x", n-8) + `"}`) }

func TestValuesTooLargeForTheEnvironmentComeAsFiles(t *testing.T) {
	job := shellJob(t, "")
	job.Params, job.Inputs, job.Item = objectOfSize(maxVariable), objectOfSize(maxVariable+1), objectOfSize(maxAllVariables-maxVariable)
	wantFailure(t, run(t, job), ir.ReasonContextTooLarge, "AKM_INPUTS", "AKM_CONTEXT_FILE")

	job.Request.Exec.Context = ir.ContextInFile
	wantVariables(t, environmentOf(t, job), variables{"AKM_PARAMS": string(job.Params), "AKM_INPUTS": "", "AKM_ITEM": string(job.Item)})

	job.Item, job.Request.Exec.Context = objectOfSize(len(job.Item)+1), ""
	job.Request.Exec.Argv = []string{"sh", "-c", `cat "$AKM_ITEM_FILE" "$AKM_CONTEXT_FILE"; echo "${AKM_ITEM-unset}"`}
	wantText(t, run(t, job), fmt.Sprintf(`%s{"inputs":%s,"params":%s}unset`, job.Item, job.Inputs, job.Params))
}

func TestUnitsOfAStepShareOneContextFile(t *testing.T) {
	e, results := New(), make([]Result, 8)
	var units sync.WaitGroup
	for i := range results {
		job := shellJob(t, `echo "$AKM_CONTEXT_FILE"; cat "$AKM_CONTEXT_FILE"`)
		job.Inputs = ir.JSON(`{"steps.a.output":1}`)
		units.Go(func() { results[i] = e.Run(t.Context(), job) })
	}
	units.Wait()
	path, _, _ := strings.Cut(text(t, results[0]), "\n")
	for _, r := range results {
		wantText(t, r, path+"\n"+`{"inputs":{"steps.a.output":1},"params":{}}`)
	}
	if e.Close(); exists(path) {
		t.Error("the file outlived the executor")
	}
}

func TestContextFilesAreRestoredAndDoNotPileUp(t *testing.T) {
	e := newExecutor(t)
	for range 2 {
		wantText(t, e.Run(t.Context(), shellJob(t, `mv "$AKM_CONTEXT_FILE" mine && cat mine`)), `{"inputs":{},"params":{}}`)
	}
	for i := range maxIdleContexts + 5 {
		job := shellJob(t, `cat "$AKM_CONTEXT_FILE"`)
		job.StepID, job.Inputs = fmt.Sprint(i), fmt.Appendf(nil, `{"n":%d}`, i)
		wantText(t, e.Run(t.Context(), job), fmt.Sprintf(`{"inputs":{"n":%d},"params":{}}`, i))
	}
	if files, _ := os.ReadDir(e.scratch.path); len(files) != maxIdleContexts {
		t.Errorf("%d files are kept", len(files))
	}
}
