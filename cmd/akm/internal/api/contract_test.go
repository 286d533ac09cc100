package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// contract checks exchanges against a served OpenAPI document, which it reads as any client would.
type contract struct {
	t     *testing.T
	Paths map[string]map[string]struct {
		OperationID string
		Parameters  []struct{ Name, In string }
		RequestBody json.RawMessage
		Responses   map[string]struct{ Content map[string]json.RawMessage }
	}

	lock     sync.Mutex
	compiler *jsonschema.Compiler
	// seen has "<operation> <status>" for each exchange.
	seen map[string]bool
}

func newContract(t *testing.T, text string) *contract {
	c := &contract{t: t, compiler: jsonschema.NewCompiler(), seen: map[string]bool{}}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = json.Unmarshal([]byte(text), c)
	}
	if err == nil {
		closeObjects(document)
		c.compiler.AssertFormat()
		err = c.compiler.AddResource("openapi.json", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// closeObjects makes a member that the document does not describe a fault.
func closeObjects(node any) {
	if object, ok := node.(map[string]any); ok {
		for _, member := range object {
			closeObjects(member)
		}
		if object["properties"] != nil {
			object["additionalProperties"] = false
		}
	}
}

// fits checks a JSON text against the schema at a place in the document.
func (c *contract) fits(text string, place ...string) {
	c.t.Helper()
	pointer := "openapi.json#"
	for _, key := range place {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	schema, err := c.compiler.Compile(pointer)
	var value any
	if err == nil {
		value, err = jsonschema.UnmarshalJSON(strings.NewReader(text))
	}
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		c.t.Errorf("%.2000s does not fit %q: %v", text, place, err)
	}
}

func (c *contract) check(response *http.Response, sent, received string) {
	c.t.Helper()
	c.lock.Lock()
	defer c.lock.Unlock()
	request, status, kind := response.Request, strconv.Itoa(response.StatusCode), response.Header.Get("Content-Type")
	if response.StatusCode >= http.StatusBadRequest {
		if c.fits(received, "components", "schemas", "Failure"); kind != "application/json" {
			c.t.Errorf("an error is of the type %q", kind)
		}
		return
	}
	method := strings.ToLower(request.Method)
	for path, operations := range c.Paths {
		op := operations[method]
		if !regexp.MustCompile("^"+placeholder.ReplaceAllString(path, "[^/]+")+"$").MatchString(request.URL.Path) || op.Responses[status].Content[kind] == nil {
			continue
		}
		c.seen[op.OperationID+" "+status] = true
		for name := range request.URL.Query() {
			if !slices.Contains(op.Parameters, struct{ Name, In string }{name, "query"}) {
				c.t.Errorf("%s took %s, which the document lacks", op.OperationID, name)
			}
		}
		if strings.HasPrefix(sent, "{") {
			c.fits(sent, "paths", path, method, "requestBody", "content", "application/json", "schema")
		}
		content := []string{"paths", path, method, "responses", status, "content", kind}
		if kind == "application/json" {
			c.fits(received, append(content, "schema")...)
			return
		}
		for _, m := range messages(received) {
			if m.event == "" {
				c.fits(m.data, append(content, "x-message-schema")...)
			} else {
				c.fits(m.data, "components", "schemas", map[string]string{"end": "Run", "error": "Failure"}[m.event])
			}
		}
		return
	}
	c.t.Errorf("the document has no %s %s that gives %s as %s", request.Method, request.URL.Path, status, kind)
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

type message struct{ id, event, data string }

// messages reads server-sent events.
func messages(stream string) (all []message) {
	for block := range strings.SplitSeq(stream, "\n\n") {
		fields := map[string]string{}
		for line := range strings.SplitSeq(block, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			fields[name] = value
		}
		if fields["data"] != "" {
			all = append(all, message{fields["id"], fields["event"], fields["data"]})
		}
	}
	return all
}

func TestTheServerDoesAllThatTheDocumentSaysAndNoMore(t *testing.T) {
	s := serve(t)
	s.flow("tour", "params: {n: {type: integer, default: 1}}", "say, "+shell("echo $AKM_PARAMS"), "ask, approval: {}", "hear, wait: {signal: go}")
	s.webhook("tour", `"workflow": "tour"`)
	s.get("/openapi.json").Want("openapi", "3.1.0")
	s.get("/workflows?query=tour").Want("entries.0.ref", "stash//workflows/tour").Want("entries.0.params.n.default", "1")
	run := "/runs/" + s.post(201, "/runs", `{"ref": "tour", "params": {"n": 2}}`, "Idempotency-Key: a").Get("run.id")
	s.post(200, "/runs", `{"ref": "tour", "params": {"n": 2}}`, "Idempotency-Key: a")
	s.waitFor(run, asks)
	s.post(202, run+"/reject", `{"step": "ask", "comment": "not yet"}`)
	s.waitFor(run, failed)
	s.post(202, run+"/resume", `{"maxUnits": 10}`)
	s.waitFor(run, asks)
	s.post(202, run+"/approve", `{"step": "ask"}`)
	s.waitFor(run, listens)
	s.post(202, run+"/signal", `{"name": "go", "data": {"at": [1]}}`)
	s.waitFor(run+"?units=true", completed).Want("workflow.steps.id=hear.evidence.output", `{"at":[1]}`).Want("run.trigger", "api")
	s.get(run + "/events?follow=false&after=1")
	s.get(run + "/logs?step=say&raw=true")
	fork := "/runs/" + s.post(201, run+"/fork", `{"from": "ask"}`, "Idempotency-Key: b").Want("run.parentRunId", idOf(run)).Get("run.id")
	s.post(200, run+"/fork", `{"from": "ask"}`, "Idempotency-Key: b")
	s.waitFor(fork, asks).Want("workflow.steps.id=say.reusedUnits", "1")
	s.post(200, fork+"/cancel", "").Want("run.stoppedBy", "cancel")
	s.get("/runs?ref=tour&status=completed&kind=all&limit=5&allScopes=true&since=2020-01-01T00:00:00Z").Want("runs.#", "1")
	s.waitFor("/runs/"+s.deliver(202, "tour", "{}", "1").Get("runId"), asks)
	s.deliver(200, "tour", "{}", "1")

	manual, err := os.ReadFile("../../../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	for path, operations := range s.contract.Paths {
		route := strings.TrimPrefix(path, "/api/v1")
		for method, op := range operations {
			for status := range op.Responses {
				if status != "default" && !s.contract.seen[op.OperationID+" "+status] {
					t.Errorf("%s never gave %s", op.OperationID, status)
				}
			}
			if method = strings.ToUpper(method); !strings.Contains(string(manual), fmt.Sprintf("| `%s %s` |", method, route)) {
				t.Errorf("the manual lacks %s %s", method, route)
			}
			s.request(401, method, placeholder.ReplaceAllString(route, idOf(run)), "", "Authorization: Bearer "+s.token+"x")
		}
		allowed := strings.Split(strings.ToLower(s.request(405, "DELETE", placeholder.ReplaceAllString(route, idOf(run)), "").header.Get("Allow")), ", ")
		if slices.Sort(allowed); !slices.Equal(allowed, slices.Sorted(maps.Keys(operations))) {
			t.Errorf("%s allows %q", path, allowed)
		}
	}
}
