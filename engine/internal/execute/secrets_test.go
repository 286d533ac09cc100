package execute

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"akm/ir"
	"akm/test/mockmodel"
)

func withEnvAsset(job *Job, dotenv string, keys ...string) {
	root := job.file("bundle")
	job.Request.EnvAssets = []ir.EnvAsset{{
		Ref: "env/lab", Root: root, Path: job.write("bundle/env/lab.env", dotenv), Keys: keys,
		Secrets: []ir.Secret{{Placeholder: "${secret:pin}", Root: root, Path: job.write("bundle/secrets/pin", "4711\r\n")}},
	}}
}

func TestEnvAssetIsInjectedAndScrubbed(t *testing.T) {
	job := shellJob(t, `printf %s "$PIN" >pin; echo "$PIN $URL $DEBUG true ${LATER-unset}"`)
	job.Request.Env = map[string]string{"DEBUG": "0"}
	withEnvAsset(&job, "PIN=p${secret:pin}\nURL=db://user:pw@host\nDEBUG=1\nUSE_TOKEN=true\nLATER=x\n", "PIN", "URL", "DEBUG", "USE_TOKEN")
	wantText(t, run(t, job), "p[REDACTED] [REDACTED] 1 true unset")
	if got := job.read("pin"); got != "p4711" {
		t.Errorf("the step saw %q", got)
	}
}

func TestFaultyEnvAssetFailsBeforeAnythingRuns(t *testing.T) {
	outside := shellJob(t, "").write("outside", "A=1")
	link := func(name string) func(Job) {
		return func(j Job) { must(errors.Join(os.Remove(j.file(name)), os.Symlink(outside, j.file(name)))) }
	}
	for _, c := range []struct {
		spoil   func(Job)
		mention string
	}{
		{func(j Job) { must(os.Remove(j.file("bundle/secrets/pin"))) }, "lab.env:1: ${secret:pin}"},
		{func(j Job) { j.write("bundle/env/lab.env", "B=1") }, "no longer sets A"},
		{func(j Job) { j.write("bundle/env/lab.env", "A=${secret:other}") }, "added after the run started"},
		{func(j Job) { j.write("bundle/env/lab.env", "\nA='open") }, "lab.env:2"},
		{func(j Job) { j.write("bundle/secrets/pin", strings.Repeat("x", maxSecretFile+1)) }, "larger than 1 MiB"},
		{link("bundle/secrets/pin"), "outside its bundle"},
		{link("bundle/env/lab.env"), "outside its bundle"},
	} {
		job := shellJob(t, ": >ran")
		withEnvAsset(&job, "A=${secret:pin}", "A")
		c.spoil(job)
		wantFailure(t, run(t, job), ir.ReasonSpawnFailed, "env/lab", c.mention)
		if exists(job.file("ran")) {
			t.Errorf("it ran despite %q", c.mention)
		}
	}
}

func TestNoSecretLeavesAnAttempt(t *testing.T) {
	t.Setenv("ENGINE", "hush-engine")
	t.Setenv("LISTED", "hush")
	t.Setenv("DEPLOY_TOKEN", "quiet-token")
	job := shellJob(t, `printf quiet-; sleep 0.05; echo token; cat all; cat all >&2; exit 1`)
	job.write("all", "hush-engine hush quiet-token quiet\"file quiet\\\"file\n")
	job.Credentials = []ir.Credential{{Env: []string{"UNSET", "ENGINE"}}, {File: job.write("key", "quiet\"file\n")}}
	job.Request.Redact = []string{"LISTED", "UNSET"}
	log := job.record()
	r := run(t, job)
	all := fmt.Sprint(log, string(r.Output), r.Detail, r.Stderr)
	if strings.Contains(all, "hush") || strings.Contains(all, "quiet") || strings.Count(all, "[REDACTED]") != 27 {
		t.Error(all)
	}
}

func TestSecretCutByTheOutputCapLeavesNoHalf(t *testing.T) {
	t.Setenv("A_TOKEN", "quiet-token")
	job := shellJob(t, "cat out")
	job.write("out", strings.Repeat("x", maxOutput-6)+"quiet-token")
	if strings.Contains(text(t, run(t, job)), "quiet") {
		t.Error("half the secret is in the output")
	}
}

func TestSecretInStructuredOutputIsFoundHoweverItIsEscaped(t *testing.T) {
	t.Setenv("A_TOKEN", "quiet-token")
	job := shellJob(t, "cat out")
	job.write("out", `{"a":"quiet\u002dtoken"}`)
	job.Request.OutputSchema = ir.JSON("{}")
	if r := run(t, job); string(r.Output) != `{"a":"[REDACTED]"}` {
		t.Errorf("output %s (%s)", r.Output, r.Detail)
	}
}

func TestAReshapedReplyIsMarkedWhereTheFirstWasScrubbed(t *testing.T) {
	job := llmJob(t, mockmodel.Start(t, mockmodel.Say(`{"key":"[REDACTED]","n":1}`)).Endpoint())
	job.Request.OutputSchema, job.Misfit = ir.JSON("{}"), ir.JSON(`"The key is [REDACTED], and n is 1."`)
	if r := run(t, job); len(r.Altered) != 1 || r.Altered[0].Change != ir.Scrubbed || fmt.Sprint(r.Altered[0].Path) != "[key]" {
		t.Errorf("%s is marked %v (%s)", r.Output, r.Altered, r.Detail)
	}
}

func TestCredentialShapesAreMaskedInLogsButNotInResults(t *testing.T) {
	job := shellJob(t, `echo Bearer abcdefghij | tee /dev/stderr`)
	log := job.record()
	r := run(t, job)
	wantText(t, r, "Bearer abcdefghij")
	if log["stdout"] != "Bearer [REDACTED]\n" || r.Stderr != "Bearer [REDACTED]" {
		t.Errorf("log %q, stderr %q", log, r.Stderr)
	}
}
