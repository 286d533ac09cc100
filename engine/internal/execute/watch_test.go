package execute

import (
	"strings"
	"testing"

	"akm/ir"
)

const (
	claudeMessage = `{"type":"assistant","message":{"id":"m1","content":[{"type":"text","text":"Done."}],"usage":{"input_tokens":100,"output_tokens":1}}}`
	claudeResult  = `{"type":"result","result":"Done."}`
)

// lingeringJob is an agent that prints the events, and never exits.
func lingeringJob(t *testing.T, events ...string) Job {
	script := "printf '%s\\n' '" + strings.Join(events, "' '") + "'; sleep 600"
	return newJob(t, ir.Request{Prompt: "Go.", Engine: &ir.Engine{Name: "e", Platform: "claude", Bin: "sh", Args: []string{"-c", script}}})
}

func TestAHarnessThatIsQuietAfterItsResultIsStoppedAndSucceeds(t *testing.T) {
	t.Parallel()
	r := run(t, lingeringJob(t, claudeMessage, claudeResult))
	if r.Failure != "" || string(r.Output) != `"Done."` || len(r.Notices) != 1 || r.Notices[0].Code != "stopped-after-result" {
		t.Errorf("%+v", r)
	}
}

func TestATimeoutFailsOnlyAHarnessThatHasNoResult(t *testing.T) {
	t.Parallel()
	server := `{"type":"system","subtype":"background_tasks_changed","tasks":[{"task_type":"local_bash"}]}`
	for want, events := range map[ir.Reason][]string{"": {server, claudeMessage, claudeResult}, ir.ReasonTimeout: {claudeResult, claudeMessage}} {
		job := lingeringJob(t, events...)
		job.Request.Context.DefaultTimeoutMs = 2000
		if r := run(t, job); r.Failure != want || string(r.Output) != `"Done."` {
			t.Errorf("want %q, got %+v", want, r)
		}
	}
}

func TestUsageIsReportedOnceAMessageAndKeptWhenStopped(t *testing.T) {
	t.Parallel()
	job := lingeringJob(t, claudeMessage, claudeMessage, strings.Replace(claudeMessage, "m1", "m2", 1))
	spent := make(chan int64, 3)
	job.Spent = func(u ir.Usage) { spent <- tokens(u) }
	stop := start(t, newExecutor(t), job)
	if first, second := <-spent, <-spent; first != 101 || second != 202 {
		t.Errorf("it reported %d and %d tokens", first, second)
	}
	if r := stop(); r.Failure != ir.ReasonAborted || tokens(r.Usage) != 202 {
		t.Errorf("%+v", r)
	}
}
