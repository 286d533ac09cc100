package lowering_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"akm/ir"
	"akm/lowering"
	"akm/test/mockmodel"
)

func TestDirectConnectionBody(t *testing.T) {
	r := request(ir.PlatformLLM)
	r.Model, r.Persona, r.OutputSchema = "m", "Be <terse>.", ir.JSON(`{"type":"array"}`)
	r.Inference = map[string]ir.JSON{
		"temperature": ir.JSON("0"), "maxTokens": ir.JSON("9"), "supportsJsonSchema": ir.JSON("true"), "effort": ir.JSON("null"),
		"extraParams": ir.JSON(`{"seed":12345678901234567890,"stream":false}`),
	}
	const want = `{"max_tokens":9,"messages":[{"role":"system","content":"Be <terse>."},{"role":"user","content":"Say hi."}],"model":"m",` +
		`"response_format":{"type":"json_schema","json_schema":{"name":"output","schema":{"type":"array"},"strict":false}},` +
		`"seed":12345678901234567890,"stream":true,"stream_options":{"include_usage":true},"temperature":0}`
	if l := lower(t, r); l.HTTP.Body != want || len(l.notices) > 0 {
		t.Errorf("got %s, with the notices %v", l.HTTP.Body, l.notices)
	}
	r.Inference["supportsJsonSchema"] = ir.JSON("false")
	if l := lower(t, r); l.carrier("response_format") != "" || len(l.notices) != 1 || !l.noticed("outputSchema") {
		t.Errorf("without schema support: %s, with the notices %v", l.HTTP.Body, l.notices)
	}
}

// exchange sends a request to a mock that gives reply.
func exchange(t *testing.T, reply mockmodel.Reply) lowering.Result {
	t.Helper()
	r := request(ir.PlatformLLM)
	r.Model, r.Engine.Endpoint = "m", mockmodel.Start(t, func(mockmodel.Request) mockmodel.Reply { return reply }).Endpoint()
	post := lower(t, r).HTTP
	response, err := http.Post(post.URL, "application/json", strings.NewReader(post.Body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if (err != nil) != reply.Cut {
		t.Fatalf("reading the reply: %v", err)
	}
	return lowering.Parse(r, lowering.Capture{Stdout: body, Status: response.StatusCode, RetryAfter: response.Header.Get("Retry-After"), Now: now})
}

func TestDirectConnectionReplies(t *testing.T) {
	for want, reply := range map[string]mockmodel.Reply{
		`"héllo" 100/20 m`:                 {Text: "héllo"},
		`"plain" 7/3 m-2027`:               {Text: "plain", Plain: true, InputTokens: 7, OutputTokens: 3, Model: "m-2027"},
		`"hi" m`:                           {Text: "hi", NoUsage: true},
		`llm_truncated "half" 100/20 m`:    {Text: "half", Finish: "length"},
		`llm_content_filter "" 100/20 m`:   {Finish: "content_filter"},
		`parse_error " " 100/20 m`:         {Text: " "},
		`spawn_failed "ab" m`:              {Text: "abcd", Cut: true},
		`auth_failed ""`:                   {Status: 403},
		`spawn_failed ""`:                  {Status: 503, Text: "rate limit of the proxy"},
		`llm_rate_limit ""`:                {Status: 429, RetryAfter: "soon"},
		`llm_rate_limit "" until 14:00:05`: {Status: 429, RetryAfter: "5"},
		`llm_rate_limit "" until 15:30:00`: {Status: 429, RetryAfter: now.Add(90 * time.Minute).Format(http.TimeFormat)},
		`llm_rate_limit "" until 14:00:20`: {Status: 429, Text: "Please try again in 20s."},
	} {
		if got := summary(t, exchange(t, reply)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDirectConnectionOddBodies(t *testing.T) {
	const hi = `data: {"choices":[{"delta":{"content":"hi"}}]}`
	for body, want := range map[string]string{
		": ping\r\n\r\n" + hi + "\r\n\r\ndata:[DONE]":                                  `"hi"`,
		hi + "\n\ndata: {\"choi":                                                       `spawn_failed "hi"`,
		hi + "\n\ndata: {\"choi\n\ndata: [DONE]\n":                                     `parse_error "hi"`,
		hi + "\n\ndata: {\"error\":{\"message\":\"Slow down\",\"code\":429}}\n":        `llm_rate_limit "hi"`,
		`{"error":"model not loaded"}`:                                                 `spawn_failed ""`,
		`{"choices":[{"message":{"content":[{"type":"text","text":"parts"}]}}]}`:       `"parts"`,
		`{"choices":[{"message":{"content":null,"refusal":"No."}}]}`:                   `llm_content_filter ""`,
		`{"choices":[{"message":{"content":"hi"}}],"usage":{"cost":0.5},"error":null}`: `"hi" $0.5`,
		"<html>Sign in</html>":                                                         `parse_error ""`,
		"":                                                                             `parse_error ""`,
	} {
		if got := summary(t, lowering.Parse(request(ir.PlatformLLM), lowering.Capture{Stdout: []byte(body), Status: 200})); got != want {
			t.Errorf("%q: got %s, want %s", body, got, want)
		}
	}
}
