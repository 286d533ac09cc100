package e2e_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// storedBytes stops the host, and sums the store's files.
func storedBytes(tb testing.TB, s *e2e.Sandbox) (total int64) {
	s.OK("journal", "stop")
	err := filepath.Walk(s.Path(e2e.DataDir+"/journal"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
	return total
}

// listing is a step whose output is the numbers from 1 to n.
func listing(n int) string {
	return fmt.Sprintf("list, output: {type: array}, unit: {%s}", sh(fmt.Sprintf("echo [$(seq -s, %d | sed 's/,$//')]", n)))
}

func TestAMapsLargeOutputsAreStoredOnceAndShownWhole(t *testing.T) {
	b := newBench(t)
	b.workflow("outputs: {all: {from: steps.each.output}, n: {from: steps.list.output}}", listing(4),
		"each, map: {over: steps.list.output, unit: {"+sh(`[ $AKM_ITEM = 2 ] || head -c 300000 /dev/urandom | base64 | tee $AKM_ITEM`)+"}}",
		"count, inputs: [steps.each.output, steps.list.output], unit: {"+sh(`cp "$AKM_CONTEXT_FILE" context`)+"}")
	ran := b.OK("workflow", "run", "flow.md")
	id := ran.Get("run.id")
	want := encode(t, []*string{new(strings.TrimSpace(b.Read("1"))), nil, new(strings.TrimSpace(b.Read("3"))), new(strings.TrimSpace(b.Read("4")))})
	b.OK("workflow", "export", id, "--output", "run.jsonl")
	shown := b.OK("workflow", "show", id)
	for path, r := range map[string]e2e.Result{
		"run.outputs.all": ran, "steps.1.evidence.output": shown,
		"workflow.steps.1.evidence.output": b.OK("workflow", "status", id), "workflow.steps.id=each.evidence.output": b.OK("workflow", "replay", id),
	} {
		if r.Get(path) != want || r.Get("run.outputs.all") != want || r.Get("run.outputs.n") != "[1,2,3,4]" {
			t.Errorf("%s or the outputs are not the map's list: %.200s", path, r.Get(path))
		}
	}
	if !strings.Contains(b.Read("context"), want) || shown.Get("attempts.item=3.output") != strings.TrimSpace(b.Read("3")) {
		t.Error("the next step's input, or an attempt's output, is not whole")
	}
	// An export is held in memory, and so is written in the plain way.
	for _, format := range []string{"json", "jsonl", "yaml", "text"} {
		stored := b.OK("workflow", "show", id, "--format", format, "--detail", "full").Stdout
		exported := b.OK("workflow", "show", "run.jsonl", "--format", format, "--detail", "full").Stdout
		if i, j := strings.Index(stored, "each"), strings.Index(exported, "each"); len(stored) < len(want) || stored[i:] != exported[j:] {
			t.Errorf("as %s, the run and its export differ", format)
		}
	}
	// Each is in a blob and in the log, at three quarters of its size.
	if stored := storedBytes(t, b.Sandbox); stored > int64(len(want))*17/10 {
		t.Errorf("%d bytes of output take %d", len(want), stored)
	}
}

// sharingAnInput is a workflow that gives one text of random base64 to n model calls.
func sharingAnInput(n, randomBytes int) string {
	return markdown("", listing(n), "text, unit: {"+sh(fmt.Sprintf("head -c %d /dev/urandom | base64 | tee text", randomBytes))+"}",
		"each, inputs: [steps.text.output], map: {over: steps.list.output, concurrency: 4}")
}

func TestAnInputThatCallsShareIsStoredOnceAndShownExactly(t *testing.T) {
	b := newBench(t)
	model := b.model(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: "ok", InputTokens: len(r.Body)}
	})
	b.Write("flow.md", sharingAnInput(20, 150_000))
	id := b.OK("workflow", "run", "flow.md").Get("run.id")
	var shown struct {
		Attempts []struct {
			Prompt     string
			Invocation struct{ HTTP struct{ Body string } }
		}
	}
	b.OK("workflow", "show", id, "--step", "each").Decode(&shown)
	prompts := map[string]string{}
	for _, attempt := range shown.Attempts {
		prompts[attempt.Invocation.HTTP.Body] = attempt.Prompt
	}
	for _, request := range model.Requests() {
		if prompts[string(request.Body)] != request.User || len(request.User) < 200_000 {
			t.Errorf("request %d is not shown as it was sent", request.Index)
		}
	}
	if stored := storedBytes(t, b.Sandbox); len(prompts) != 20 || stored > 1e6 {
		t.Errorf("%d requests take %d bytes", len(prompts), stored)
	}
	b.OK("journal", "verify")
}

func TestALargeOutputIsShownAsTextAndItsDamageSparesTheOutputFile(t *testing.T) {
	b := newBench(t)
	b.workflow("outputs: {only: {from: steps.a.output}}", "a, unit: {"+sh("yes a | head -c 7500000")+"}")
	if text := b.OK("workflow", "run", "flow.md", "--format", "text").Stdout; !strings.HasPrefix(text, "\na\na\n") {
		t.Errorf("the result is %.40q", text)
	}
	b.OK("journal", "stop")
	b.WaitUntilIdle()
	b.Damaged = true
	b.remove(e2e.DataDir + "/journal/jetstream/$G/streams/AKM_BLOBS/msgs/1.blk")
	b.Write("kept", "the last result")
	b.Run("workflow", "status", "flow.md", "--output", "kept").WantError(diag.JournalDamaged)
	b.wantFile("kept", "the last result")
}
