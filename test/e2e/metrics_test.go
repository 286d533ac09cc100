package e2e_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"akm/test/clustertest"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// scrape gets a route of a process that has logged its address.
func (b bench) scrape(r *e2e.Running, path, token string) (status int, body string) {
	b.t.Helper()
	address := regexp.MustCompile(`"listening","address":"([^"]+)`).FindStringSubmatch(r.Stderr())[1]
	request, err := http.NewRequest(http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		b.t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func (b bench) waitForMetrics(r *e2e.Running, token string, lines ...string) {
	b.t.Helper()
	for _, line := range lines {
		b.WaitFor(line, func() bool {
			_, page := b.scrape(r, "/metrics", token)
			return strings.Contains(page, "\n"+line+"\n")
		})
	}
}

func TestServeAndWorkerCountWhatTheyDo(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: "hello", InputTokens: 1000, OutputTokens: 100}
	})
	b.workflow("", "ask", "slow, "+working, "bad, unit: {exec: {command: [sh, -c, 'exit 1']}}")
	b.Write("hold-slow", "")
	serve := b.supervisor("--token-file", "token")
	token := strings.TrimSpace(b.Read("token"))
	if status, _ := b.scrape(serve, "/metrics", ""); status != http.StatusUnauthorized {
		t.Errorf("with no token, /metrics gives %d", status)
	}
	b.OK("workflow", "run", "flow.md", "--detach", "--queue", "gpu")
	b.waitForMetrics(serve, token, "akm_runs_started_total 1", "akm_runs_driven 1", `akm_queue_depth{queue="gpu"} 1`, `akm_queue_workers{queue="gpu"} 0`)

	worker := b.worker("--listen", "127.0.0.1:0", "--allow-env", "MOCK_CREDENTIAL")
	b.WaitForFile("holding-slow")
	b.waitForMetrics(worker, "", "akm_worker_attempts_running 1", "akm_worker_concurrency 4", `akm_queue_depth{queue="gpu"} 0`, `akm_queue_workers{queue="gpu"} 1`)
	b.release("slow")
	b.waitForMetrics(serve, token, `akm_runs_stopped_total{status="failed"} 1`, "akm_runs_driven 0", "akm_runs_resumed_total 0")
	for _, line := range []string{
		`attempts_total{outcome="completed"} 2`, `attempts_total{outcome="non_zero_exit"} 1`,
		`tokens_total{direction="input"} 1000`, `tokens_total{direction="output"} 100`, "cost_usd_total 1.5",
	} {
		b.waitForMetrics(serve, token, "akm_"+line)
		b.waitForMetrics(worker, "", "akm_worker_"+line)
	}
	if _, page := b.scrape(serve, "/metrics", token); !strings.Contains(page, `akm_journal_append_seconds_count{kind="record"}`) {
		t.Errorf("no append was timed:\n%s", page)
	}
}

func TestAWorkerIsUnhealthyWhileItsJournalIsDownAndWorksAfterwards(t *testing.T) {
	t.Parallel()
	server := clustertest.Single(t, clustertest.JetStream)
	b := machine(t, server.URL(), "REPLICAS", "1")
	worker := b.worker("--listen", "127.0.0.1:0")
	waitForHealth := func(want int) {
		b.WaitFor(http.StatusText(want), func() bool {
			status, _ := b.scrape(worker, "/healthz", "")
			return status == want
		})
	}
	waitForHealth(http.StatusOK)
	server.Kill()
	waitForHealth(http.StatusServiceUnavailable)
	b.waitForMetrics(worker, "", "akm_journal_up 0")
	server.Start()
	waitForHealth(http.StatusOK)
	b.workflow("", "a, "+queued)
	b.OK("workflow", "run", "flow.md").Want("done", "true")
}
