package execute

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"akm/ir"
)

func stepOfJob(t testing.TB, script string) Job {
	job := shellJob(t, script)
	job.InJob = &ir.JobContext{LeftMs: 600_000, Job: "build", Temp: "run/build"}
	return job
}

func TestOutputFilesAreReadAsGitHubsRunnerReadsThem(t *testing.T) {
	for _, c := range [][2]string{
		{`a=1\n\nb= x=y<<z \nA=2`, `{"A":"2","b":" x=y<<z "}`},
		{`a<<E=1\none\n\n E=1\nb=2\n\nE=1\nc<<E\nE`, `{"a":"one\n\n E=1\nb=2\n","c":""}`},
		{`\357\273\277a=1\r\n \r\nb<<E\r\nx\r\ny\r\nE\r\n`, `{"a":"1","b":"x\ny"}`},
		{`a=1\rb=2\r`, "end in CR alone"},
		{`a<<E\nx\r\ny\r\nE\n`, `{"a":"x\r\ny\r"}`},
		{`a=1\nsecond line\n`, "$GITHUB_OUTPUT, line 2: it is not name=value"},
		{`=1\n`, "line 1: it is not name=value"},
		{`a=1\nb<<E\nno newlineE\n`, "line 2: no later line is just the delimiter"},
		{`a<<\n\n`, "line 1: no later line is just the delimiter"},
		{`a\0=\0`, "has a NUL byte"},
		{`a=%01048576d`, "larger than 1 MiB"},
	} {
		written, want := c[0], c[1]
		result := run(t, stepOfJob(t, `printf '`+written+`' >> "$GITHUB_OUTPUT"`))
		if failed := result.Failure == ir.ReasonOutputFile; failed && !strings.Contains(result.Detail, want) || !failed && string(result.Exports) != `{"outputs":`+want+`}` {
			t.Errorf("%s: got %.200s, %s %s; want %s", written, result.Exports, result.Failure, result.Detail, want)
		}
	}
}

// FuzzOutputFile writes whatever was read again, each value between delimiters, and expects the same.
func FuzzOutputFile(f *testing.F) {
	f.Add("a=1\n\nb= x=y<<z \nc<<E=1\none\n\nE=1\n")
	f.Add("a=1\r\nb<<E\r\nx\r\ny\r\nE\r\n")
	f.Add("a<<\n")
	f.Fuzz(func(t *testing.T, text string) {
		list, err := parseAssignments(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("the error has no line: %v", err)
			}
			return
		}
		var written strings.Builder
		for _, a := range list {
			// A name that ends in "<" can only be written with "=".
			if strings.HasSuffix(a.name, "<") {
				return
			}
			fmt.Fprintf(&written, "%s<<%s\n%s\n%[2]s\n", a.name, ir.Hash([]byte(text)), a.value)
		}
		again, err := parseAssignments(written.String())
		if err != nil || !slices.EqualFunc(list, again, func(a, b assignment) bool { return a.name == b.name && a.value == b.value }) {
			t.Fatalf("%+v reads back as %+v, with error %v", list, again, err)
		}
	})
}

func TestASecretIsNeverExported(t *testing.T) {
	const token = "s3cr3t-of-the-registry-4711"
	for file, want := range map[string]ir.Reason{outputFile: "", summaryFile: "", envFile: ir.ReasonOutputFile, pathFile: ir.ReasonOutputFile} {
		job := stepOfJob(t, `echo "a=$TOKEN" >> "$`+file+`"`)
		job.Request.Env, job.Request.Redact = map[string]string{"TOKEN": token}, []string{"TOKEN"}
		result := run(t, job)
		if result.Failure != want || strings.Contains(string(result.Exports)+result.Detail, token) || (file == outputFile) != (len(result.ExportsAltered) == 1) {
			t.Errorf("%s: got %+v", file, result)
		}
	}
}

func TestAFailedStepKeepsItsOwnReasonAndItsOutputs(t *testing.T) {
	result := run(t, stepOfJob(t, `echo a=1 >> "$GITHUB_OUTPUT"; rm "$GITHUB_ENV" "$GITHUB_PATH"; mkfifo "$GITHUB_ENV"; exit 3`))
	if result.Failure != ir.ReasonNonZeroExit || string(result.Exports) != `{"outputs":{"a":"1"}}` {
		t.Errorf("got %+v", result)
	}
}

func TestASecretIsNotExportedInParts(t *testing.T) {
	for _, held := range []string{"PW=zebra", "HOST=db\nPW=zebra", "okapi\nPW=zebra"} {
		for _, file := range outputFiles {
			job := stepOfJob(t, `case $S in o*) printf a= ;; esac >> "$`+file+`"; echo "$S" >> "$`+file+`"; echo $S`)
			job.Request.Env, job.Request.Redact = map[string]string{"S": held}, []string{"S"}
			result := run(t, job)
			if (result.Failure == "") != (file == summaryFile) || strings.Contains(string(result.Exports)+string(result.Output)+result.Detail, "zebra") {
				t.Errorf("%q in %s: got %s, %s, %s", held, file, result.Exports, result.Output, result.Detail)
			}
		}
	}
}

func TestOutputFilesEndWithTheirStep(t *testing.T) {
	job := stepOfJob(t, `test -f "$GITHUB_OUTPUT" && echo a=1 >> "$GITHUB_OUTPUT" && printf %s "$GITHUB_OUTPUT" > path`)
	if result := run(t, job); result.Failure != "" { // The executor is still open.
		t.Fatal(result.Detail)
	} else if _, err := os.Stat(job.read("path")); err == nil {
		t.Errorf("%s is left", job.read("path"))
	}
}

// BenchmarkStepOfJob shows what the output files add to a step.
func BenchmarkStepOfJob(b *testing.B) {
	for name, job := range map[string]Job{"plain": shellJob(b, ":"), "job": stepOfJob(b, ":")} {
		b.Run(name, func(b *testing.B) {
			for e := newExecutor(b); b.Loop(); {
				if result := e.Run(b.Context(), job); result.Failure != "" {
					b.Fatal(result.Detail)
				}
			}
		})
	}
}
